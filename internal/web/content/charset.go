package content

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

// labelReach is how far into a body its own charset label is looked for. The
// HTML standard says 1024 bytes; pages put it later, and browsers honour that.
const labelReach = 64 << 10

var (
	headerLabel = regexp.MustCompile(`(?i)charset\s*=\s*["']?([\w:.-]+)`)
	bodyLabel   = regexp.MustCompile(`(?i)<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w:.-]+)`)

	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

// decode returns a body as valid UTF-8 with no byte order mark, and the
// charset that it was really in: nil for any form of Unicode.
func decode(body []byte, contentType string) (string, encoding.Encoding) {
	from := charsetOf(body, contentType)
	if from != nil {
		if decoded, err := from.NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	if from == utf16LE || from == utf16BE {
		from = nil
	}
	text := strings.TrimPrefix(string(body), "\uFEFF")
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return text, from
}

// charsetOf returns a body's charset, or nil for UTF-8. The bytes outrank the
// labels, which are often a server's default: text in another charset is
// almost never valid UTF-8 by chance.
func charsetOf(body []byte, contentType string) encoding.Encoding {
	switch {
	case bytes.HasPrefix(body, []byte("\xEF\xBB\xBF")):
		return nil
	case bytes.HasPrefix(body, []byte("\xFF\xFE")):
		return utf16LE
	case bytes.HasPrefix(body, []byte("\xFE\xFF")):
		return utf16BE
	}
	// UTF-16 and ISO-2022-JP do pass for UTF-8, but for their zeros and escapes.
	valid := utf8.Valid(body)
	zeros := bytes.IndexByte(body, 0) >= 0
	if valid && !zeros && bytes.IndexByte(body, 0x1B) < 0 {
		return nil
	}
	for _, named := range []encoding.Encoding{
		labelled(headerLabel, []byte(contentType)),
		labelled(bodyLabel, body[:min(len(body), labelReach)]),
	} {
		switch named {
		case nil, unicode.UTF8, encoding.Replacement:
		case utf16LE, utf16BE:
			if zeros {
				return named
			}
		default:
			if !valid || named == japanese.ISO2022JP {
				return named
			}
		}
	}
	if mostlyUTF8(body) {
		return nil
	}
	return charmap.Windows1252
}

// labelled returns the charset that the first label in text names, if any.
func labelled(label *regexp.Regexp, text []byte) encoding.Encoding {
	match := label.FindSubmatch(text)
	if match == nil {
		return nil
	}
	named, err := htmlindex.Get(string(match[1]))
	if err != nil {
		return nil
	}
	return named
}

// mostlyUTF8 tells UTF-8 with a few stray bytes from a single-byte charset.
func mostlyUTF8(body []byte) bool {
	balance := 0
	for len(body) > 0 {
		r, size := utf8.DecodeRune(body)
		if size > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
		body = body[size:]
	}
	return balance >= 0
}
