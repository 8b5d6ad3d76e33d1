package config

import "strings"

// Glob is a pattern for a whole URL, in which * stands for any text.
type Glob string

// Match reports whether url fits the pattern. A pattern that starts with a
// slash is held against the path and query, on any host.
func (g Glob) Match(url string) bool {
	if _, rest, absolute := strings.Cut(url, "://"); absolute && strings.HasPrefix(string(g), "/") {
		_, path, _ := strings.Cut(rest, "/")
		url = "/" + path
	}
	parts := strings.Split(string(g), "*")
	url, ok := strings.CutPrefix(url, parts[0])
	if !ok || len(parts) == 1 {
		return ok && url == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, url, ok = strings.Cut(url, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(url, parts[len(parts)-1])
}
