// Package cookies is a cookie jar that travels between workers as JSON, which
// net/http's cannot. It follows RFC 6265.
package cookies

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

// A Jar holds cookies, the oldest first. No exported method changes the jar that it is called on.
type Jar []Cookie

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

// Merge returns j with those of newer in place of its own.
func (j Jar) Merge(newer Jar) Jar {
	if len(newer) == 0 {
		return j
	}
	merged := slices.Clone(j)
	for _, cookie := range newer {
		merged = merged.set(cookie)
	}
	return merged.trim(time.Now())
}

// For returns the name and value of each cookie that a request for u carries.
func (j Jar) For(u *url.URL) (sent []*http.Cookie) {
	for _, k := range j.matching(u, time.Now()) {
		sent = append(sent, &http.Cookie{Name: k.Name, Value: k.Value})
	}
	return sent
}

// Header returns the Cookie header for u: the jar's, and then those of own,
// the caller's header, that the jar has not replaced.
func (j Jar) Header(u *url.URL, own string, now time.Time) string {
	matching := j.matching(u, now)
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
func (j Jar) matching(u *url.URL, now time.Time) Jar {
	host, path := hostOf(u), cmp.Or(u.EscapedPath(), "/")
	var found Jar
	for _, k := range j {
		if k.GoesTo(host) && k.covers(path) && (!k.Secure || u.Scheme == "https") && !k.expired(now) && k.sendable() {
			found = append(found, k)
		}
	}
	slices.SortStableFunc(found, func(a, b Cookie) int { return len(b.Path) - len(a.Path) })
	return found
}

// With returns the jar after u has answered with these Set-Cookie lines.
func (j Jar) With(u *url.URL, lines []string, now time.Time) Jar {
	jar := slices.Clone(j)
	for _, line := range lines {
		k, ok := parse(line, u, now)
		if ok && (!k.expired(now) || slices.ContainsFunc(jar, k.replaces)) {
			jar = jar.set(k).trim(now)
		}
	}
	return jar
}

// set and trim work in place.
func (j Jar) set(k Cookie) Jar {
	if i := slices.IndexFunc(j, k.replaces); i >= 0 {
		j[i] = k
		return j
	}
	return append(j, k)
}

// trim drops expired cookies, and then the oldest, until the jar is within its limits.
func (j Jar) trim(now time.Time) Jar {
	size := 0
	for _, k := range j {
		size += k.size()
	}
	for len(j) > maxCookies || size > maxJarBytes {
		i := max(0, slices.IndexFunc(j, func(k Cookie) bool { return k.expired(now) }))
		size -= j[i].size()
		j = slices.Delete(j, i, i+1)
	}
	return j
}

// GoesTo reports whether the cookie's domain takes in host.
func (k Cookie) GoesTo(host string) bool {
	return host == k.Domain || k.Subdomains && isSubdomain(host, k.Domain)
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
