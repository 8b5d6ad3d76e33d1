package config

import (
	"strings"

	"github.com/heed/heed/internal/base/weburl"
)

// Glob is a pattern for a whole URL, in which * stands for any text.
type Glob string

// Match reports whether url fits the pattern. A pattern that starts with a
// slash is held against the path and query, on any host.
func (g Glob) Match(url string) bool {
	if _, rest, absolute := strings.Cut(url, "://"); absolute && strings.HasPrefix(string(g), "/") {
		_, path, _ := strings.Cut(rest, "/")
		url = "/" + path
	}
	return weburl.Match(string(g), url, true)
}
