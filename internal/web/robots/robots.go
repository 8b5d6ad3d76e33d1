// Package robots reads robots.txt and matches URLs against it, as RFC 9309
// describes, with the Crawl-delay and Sitemap extensions.
//
// Fetching and caching the file are the caller's work. The parser is written here because its rules must
// travel from a worker as JSON, and name the line that forbids a URL.
package robots

import (
	"net/url"
	"strings"
	"time"
)

// MaxSize is how much of a file is read: the least that RFC 9309 permits.
const MaxSize = 500 << 10

// Rules is what one robots.txt asks of one user agent. It survives a JSON
// round trip and is safe for concurrent use. A nil *Rules allows everything.
type Rules struct {
	// Paths is in order of precedence: the first match decides.
	Paths []Rule `json:"paths,omitzero"`
	// Delay is the Crawl-delay, or 0.
	Delay time.Duration `json:"delay,omitzero"`
	// Sitemaps holds the Sitemap lines as written, without repeats.
	Sitemaps []string `json:"sitemaps,omitzero"`
}

// A Rule is one Allow or Disallow line.
type Rule struct {
	Allow   bool   `json:"allow,omitzero"`
	Pattern string `json:"pattern"` // in canonical percent-encoding
}

// String returns the rule as a robots.txt line.
func (r Rule) String() string { return r.directive() + ": " + r.Pattern }

func (r Rule) directive() string {
	if r.Allow {
		return "Allow"
	}
	return "Disallow"
}

// Allows reports whether u may be fetched, and the line that decided it, if
// any did. /robots.txt itself is always allowed. A path with dot segments must
// be allowed both as it is sent and as the server will resolve it.
func (r *Rules) Allows(u *url.URL) (ok bool, rule string) {
	if r == nil || len(r.Paths) == 0 {
		return true, ""
	}
	target := canonicalTarget(u.RequestURI())
	ok, rule = r.decide(target)
	if ok && strings.Contains(target, "/.") {
		return r.decide(withoutDots(target))
	}
	return ok, rule
}

func (r *Rules) decide(target string) (ok bool, rule string) {
	if target == "/robots.txt" {
		return true, ""
	}
	hasQuery, bare := strings.Contains(target, "?"), bareQuery(target)
	for _, p := range r.Paths {
		if matches(p.Pattern, target) || hasQuery && strings.Contains(p.Pattern, "?") && matches(bareQuery(p.Pattern), bare) {
			return p.Allow, p.String()
		}
	}
	return true, ""
}
