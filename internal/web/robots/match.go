package robots

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
)

// matches reports whether target starts with pattern, in which * stands for
// any text and a final $ for the end. Both must be canonical.
func matches(pattern, target string) bool {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	return weburl.Match(pattern, target, anchored)
}

// canonicalPattern spells a rule's path the way canonicalTarget spells a URL,
// keeping its wildcards and its final $.
func canonicalPattern(s string) string {
	s, anchored := strings.CutSuffix(s, "$")
	pieces := strings.Split(s, "*")
	for i, piece := range pieces {
		pieces[i] = canonicalTarget(piece)
	}
	s = strings.Join(pieces, "*")
	if anchored {
		s += "$"
	}
	return s
}

// canonicalTarget gives equivalent spellings of a path and query one form
// (RFC 9309, 2.2.2 and 2.2.3). Unreserved characters are bare, delimiters stay
// as they came, bare or encoded, and everything else is encoded in upper case.
// That includes * and $, so that a rule can name them as %2A and %24.
func canonicalTarget(s string) string {
	i := 0
	for i < len(s) && (unreserved(s[i]) || delimiter(s[i])) {
		i++
	}
	if i == len(s) {
		return s
	}
	out := append(make([]byte, 0, len(s)+16), s[:i]...)
	for ; i < len(s); i++ {
		c, encoded := s[i], false
		if c == '%' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, encoded = byte(n), true
				i += 2
			}
		}
		if unreserved(c) || !encoded && delimiter(c) {
			out = append(out, c)
		} else {
			out = append(out, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return string(out)
}

var queryEscapes = strings.NewReplacer("%3A", ":", "%2F", "/")

// bareQuery undoes the escapes of ":" and "/" after the "?" of a canonical
// target or pattern. They delimit nothing there, and the examples of RFC 9309,
// 2.2.2 match either spelling with the other.
func bareQuery(s string) string {
	path, query, _ := strings.Cut(s, "?")
	if !strings.Contains(query, "%") {
		return s
	}
	return path + "?" + queryEscapes.Replace(query)
}

// withoutDots resolves the "." and ".." segments of a canonical target.
func withoutDots(target string) string {
	u, err := url.ParseRequestURI(target)
	if err != nil {
		return target
	}
	return new(url.URL).ResolveReference(u).RequestURI()
}

const hexDigits = "0123456789ABCDEF"

func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' ||
		c == '-' || c == '.' || c == '_' || c == '~'
}

// delimiter reports whether c means one thing bare and another encoded.
func delimiter(c byte) bool { return strings.IndexByte("/?&=:@+,;", c) >= 0 }
