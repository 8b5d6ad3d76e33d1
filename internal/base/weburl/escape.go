package weburl

import (
	"net/url"
	"strings"
)

// escape percent-encodes each byte s[i] for which unfit(s, i) holds.
func escape(s string, unfit func(s string, i int) bool) string {
	const hex = "0123456789ABCDEF"
	var b strings.Builder
	copied := 0
	for i := range len(s) {
		if unfit(s, i) {
			b.WriteString(s[copied:i])
			b.Write([]byte{'%', hex[s[i]>>4], hex[s[i]&15]})
			copied = i + 1
		}
	}
	if copied == 0 {
		return s
	}
	b.WriteString(s[copied:])
	return b.String()
}

// Unescape undoes percent-encoding. Text that is not well encoded stays as it is.
func Unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// unsendable reports whether s[i] cannot stand in a request line.
func unsendable(s string, i int) bool { return s[i] <= ' ' || s[i] >= 0x7f }

// unfitForPath reports whether s[i] would make net/url discard a RawPath.
func unfitForPath(s string, i int) bool {
	switch s[i] {
	case '"', '<', '>', '\\', '^', '`', '{', '|', '}':
		return true
	case '%':
		return i+2 >= len(s) || !isHex(s[i+1]) || !isHex(s[i+2])
	}
	return unsendable(s, i)
}

// unfitForQuery reports whether browsers escape s[i] in a query, though it could be sent.
func unfitForQuery(s string, i int) bool { return strings.IndexByte(`"'<>`, s[i]) >= 0 }

// isPlainPath reports whether path is as most are, with nothing that anyone escapes.
func isPlainPath(path string) bool {
	for i := range len(path) {
		if c := path[i]; (c < '-' || c > '9') && !isLetter(c) && c != '_' {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
