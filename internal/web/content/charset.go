package content

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// labelReach is how far into a body its own charset label is looked for. The
// HTML standard says 1024 bytes; pages put it later, and browsers honour that.
const labelReach = 64 << 10

var bodyLabel = regexp.MustCompile(`(?i)<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?([\w:.-]+)`)

// decode returns a body as valid UTF-8 with no byte order mark, and the
// charset that it was in: nil for any form of Unicode. A stated charset, if
// there is one, stands in for the body's labels.
//
// charset.NewReader would do this in one call, but it trusts a wrong label over a body that is
// valid UTF-8, and does not tell the charset, in which the queries of a page's links are sent.
func decode(body []byte, contentType, stated string) (string, encoding.Encoding) {
	// Labels are often a server's default, and text in another charset is almost never valid UTF-8
	// by chance. UTF-16 and ISO-2022-JP can be, but they hold zeros or escapes.
	valid := utf8.Valid(body)
	if valid && bytes.IndexByte(body, 0) < 0 && bytes.IndexByte(body, 0x1B) < 0 {
		return strings.TrimPrefix(string(body), "\uFEFF"), nil
	}
	name := stated
	if name == "" {
		name = charsetName(body, contentType)
	}
	if valid && !strings.HasPrefix(name, "utf-16") && name != "iso-2022-jp" {
		name = "utf-8"
	}
	from, _ := htmlindex.Get(name)                                              // the name is one of its own
	text, _, _ := transform.Bytes(unicode.BOMOverride(from.NewDecoder()), body) // it replaces what is malformed, and so does not fail
	if strings.HasPrefix(name, "utf-") {
		from = nil
	}
	return strings.ToValidUTF8(string(text), "\uFFFD"), from // after a UTF-8 mark, BOMOverride checks nothing
}

// charsetName follows the HTML standard, which the library implements. The library does not see an
// XML declaration or a late meta, so a label in the body is read here, unless the header names
// something other than the UTF-8 that servers claim by default.
func charsetName(body []byte, contentType string) string {
	_, name, certain := charset.DetermineEncoding(body, contentType)
	if label := bodyLabel.FindSubmatch(body[:min(len(body), labelReach)]); label != nil && (!certain || name == "utf-8") {
		if _, own := charset.Lookup(string(label[1])); own != "" && !strings.HasPrefix(own, "utf-16") {
			return own
		}
	}
	return name
}
