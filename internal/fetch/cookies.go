package fetch

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A jar rides in every ticket of its session, so it is kept small.
const (
	maxCookies  = 100
	maxJarBytes = 32 << 10
)

// Cookies is a jar that can travel between workers as JSON, the oldest cookie
// first. It follows RFC 6265. No method changes the jar that it is called on.
type Cookies []Cookie

// A Cookie is one entry of a jar. One that a server deletes stays, expired and
// empty, so that merging with an older jar does not bring it back.
type Cookie struct {
	Name       string `json:"name"`
	Value      string `json:"value"`
	Domain     string `json:"domain"`
	Subdomains bool   `json:"subdomains,omitzero"`
	Path       string `json:"path,omitzero"`
	Secure     bool   `json:"secure,omitzero"`
	HTTPOnly   bool   `json:"http_only,omitzero"` // hidden from a page's scripts
	Expires    int64  `json:"expires,omitzero"`   // in Unix seconds; 0 is never
}

// Merge returns c with those of newer in place of its own.
func (c Cookies) Merge(newer Cookies) Cookies {
	if len(newer) == 0 {
		return c
	}
	merged := slices.Clone(c)
	for _, cookie := range newer {
		merged = merged.set(cookie)
	}
	return merged.trim(time.Now())
}

// For returns the cookies that a request for u carries. A Domain starts with a
// dot if the cookie also goes to subdomains.
func (c Cookies) For(u *url.URL) []*http.Cookie {
	var cookies []*http.Cookie
	for _, k := range c.matching(u, time.Now()) {
		cookie := &http.Cookie{Name: k.Name, Value: k.Value, Domain: k.Domain, Path: k.Path, Secure: k.Secure}
		if k.Subdomains {
			cookie.Domain = "." + k.Domain
		}
		if k.Expires != 0 {
			cookie.Expires = time.Unix(k.Expires, 0)
		}
		cookies = append(cookies, cookie)
	}
	return cookies
}

// header returns the Cookie header for u: the jar's, and then those of own,
// the caller's header, that the jar has not replaced.
func (c Cookies) header(u *url.URL, own string, now time.Time) string {
	matching := c.matching(u, now)
	pairs := make([]string, 0, len(matching))
	for _, k := range matching {
		pairs = append(pairs, k.Name+"="+k.Value)
	}
	for pair := range strings.SplitSeq(own, ";") {
		pair = trimBlanks(pair)
		name, _, _ := strings.Cut(pair, "=")
		if pair != "" && !slices.ContainsFunc(matching, func(k Cookie) bool { return k.Name == name }) {
			pairs = append(pairs, pair)
		}
	}
	return strings.Join(pairs, "; ")
}

// matching returns the cookies for u, the longest path first.
func (c Cookies) matching(u *url.URL, now time.Time) Cookies {
	host, path := cookieHost(u), cmp.Or(u.EscapedPath(), "/")
	var found Cookies
	for _, k := range c {
		ofHost := host == k.Domain || k.Subdomains && isSubdomain(host, k.Domain)
		if ofHost && k.covers(path) && (!k.Secure || u.Scheme == "https") && !k.expired(now) && k.sendable() {
			found = append(found, k)
		}
	}
	slices.SortStableFunc(found, func(a, b Cookie) int { return len(b.Path) - len(a.Path) })
	return found
}

// with returns the jar after u has answered with these Set-Cookie lines.
func (c Cookies) with(u *url.URL, lines []string, now time.Time) Cookies {
	jar := slices.Clone(c)
	for _, line := range lines {
		k, ok := parseCookie(line, u, now)
		if ok && (!k.expired(now) || slices.ContainsFunc(jar, k.replaces)) {
			jar = jar.set(k).trim(now)
		}
	}
	return jar
}

// set and trim work in place.
func (c Cookies) set(k Cookie) Cookies {
	if i := slices.IndexFunc(c, k.replaces); i >= 0 {
		c[i] = k
		return c
	}
	return append(c, k)
}

// trim drops expired cookies, and then the oldest, until the jar is within its limits.
func (c Cookies) trim(now time.Time) Cookies {
	size := 0
	for _, k := range c {
		size += k.size()
	}
	for len(c) > maxCookies || size > maxJarBytes {
		i := max(0, slices.IndexFunc(c, func(k Cookie) bool { return k.expired(now) }))
		size -= c[i].size()
		c = slices.Delete(c, i, i+1)
	}
	return c
}

func (k Cookie) size() int { return len(k.Name) + len(k.Value) + len(k.Domain) + len(k.Path) }

func (k Cookie) expired(now time.Time) bool { return k.Expires != 0 && k.Expires <= now.Unix() }

func (k Cookie) replaces(other Cookie) bool {
	return k.Name == other.Name && k.Domain == other.Domain && k.Path == other.Path
}

func (k Cookie) covers(path string) bool {
	rest, ok := strings.CutPrefix(path, k.Path)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(k.Path, "/"))
}
