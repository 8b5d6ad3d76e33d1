package cookies

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"
)

const (
	maxCookieBytes = 5 << 10 // browsers take 4 KiB of name and value
	maxCookieAge   = 400 * 24 * 60 * 60
)

// olderDates are the forms of Expires that net/http does not read.
var olderDates = []string{"Mon, 02-Jan-06 15:04:05 MST", "Mon, 2 Jan 06 15:04:05 MST", time.RFC850, time.ANSIC}

// parse reads a Set-Cookie line from u, and reports whether u may set that cookie.
func parse(line string, u *url.URL, now time.Time) (Cookie, bool) {
	// net/http refuses values that browsers take, such as JSON, so it reads only the attributes.
	pair, attributes, _ := strings.Cut(strings.Clone(line), ";")
	name, value, named := strings.Cut(pair, "=")
	parsed, err := http.ParseSetCookie("n=v;" + attributes)
	if !named || err != nil {
		return Cookie{}, false
	}
	k := Cookie{
		Name: trimBlanks(name), Value: trimBlanks(value),
		Path: parsed.Path, Secure: parsed.Secure, HTTPOnly: parsed.HttpOnly, Expires: expiry(parsed, now),
	}
	if !strings.HasPrefix(k.Path, "/") {
		k.Path = defaultPath(u)
	}
	if k.expired(now) {
		k.Value, k.Expires = "", 1
	}
	var ok bool
	k.Domain, k.Subdomains, ok = domainFor(hostOf(u), parsed.Domain)
	return k, ok && k.sendable() && k.size() <= maxCookieBytes
}

// sendable reports whether both a header and JSON can carry the cookie unchanged.
func (k Cookie) sendable() bool {
	fits := func(s string) bool { return httpguts.ValidHeaderFieldValue(s) && utf8.ValidString(s) }
	return k.Name != "" && fits(k.Name) && fits(k.Value)
}

func expiry(parsed *http.Cookie, now time.Time) int64 {
	switch {
	case parsed.MaxAge < 0:
		return 1
	case parsed.MaxAge > 0:
		return now.Unix() + int64(min(parsed.MaxAge, maxCookieAge))
	case !parsed.Expires.IsZero():
		return max(1, parsed.Expires.Unix())
	case parsed.RawExpires == "":
		return 0
	}
	for _, layout := range olderDates {
		if at, err := time.Parse(layout, parsed.RawExpires); err == nil {
			return max(1, at.Unix())
		}
	}
	return 0
}

// domainFor refuses a Domain that host is not under, or that unrelated sites share.
func domainFor(host, asked string) (domain string, subdomains, ok bool) {
	asked = strings.ToLower(strings.Trim(asked, "."))
	if asked == "" {
		return host, false, true
	}
	_, notAddress := netip.ParseAddr(host)
	if suffix, _ := publicsuffix.PublicSuffix(host); notAddress == nil || len(asked) <= len(suffix) {
		return host, false, asked == host
	}
	return asked, true, asked == host || isSubdomain(host, asked)
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

func isSubdomain(host, domain string) bool {
	front, ok := strings.CutSuffix(host, domain)
	return ok && strings.HasSuffix(front, ".")
}

func defaultPath(u *url.URL) string {
	path := u.EscapedPath()
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return path[:i]
	}
	return "/"
}

func trimBlanks(s string) string { return strings.Trim(s, " \t") }
