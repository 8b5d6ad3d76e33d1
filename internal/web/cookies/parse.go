package cookies

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"
)

const maxCookieBytes = 5 << 10 // browsers take 4 KiB of name and value

// parse reads a Set-Cookie line from u as RFC 6265, 5.2 does, and reports whether u may set that
// cookie. net/http's parser is stricter, and loses values, attributes and dates that browsers take.
func parse(line string, u *url.URL, now time.Time) (Cookie, bool) {
	pair, attributes, _ := strings.Cut(strings.Clone(line), ";")
	name, value, named := strings.Cut(pair, "=")
	k := Cookie{Name: trimBlanks(name), Value: trimBlanks(value)}
	var domain string
	var byAge, byDate int64
	for attribute := range strings.SplitSeq(attributes, ";") {
		key, text, _ := strings.Cut(attribute, "=")
		switch text = trimBlanks(text); strings.ToLower(trimBlanks(key)) {
		case "domain":
			domain = cmp.Or(text, domain)
		case "path":
			k.Path = text
		case "secure":
			k.Secure = true
		case "httponly":
			k.HTTPOnly = true
		case "max-age":
			byAge = cmp.Or(expiryByAge(text, now), byAge)
		case "expires":
			byDate = cmp.Or(expiryByDate(text), byDate)
		}
	}
	if !strings.HasPrefix(k.Path, "/") {
		k.Path = defaultPath(u)
	}
	k.Expires = cmp.Or(byAge, byDate)
	if k.expired(now) {
		k.Value, k.Expires = "", longAgo
	}
	var ok bool
	k.Domain, k.Subdomains, ok = domainFor(hostOf(u), domain)
	return k, named && ok && k.sendable() && k.size() <= maxCookieBytes
}

// sendable reports whether both a header and JSON can carry the cookie unchanged.
func (k Cookie) sendable() bool {
	fits := func(s string) bool { return httpguts.ValidHeaderFieldValue(s) && utf8.ValidString(s) }
	return k.Name != "" && fits(k.Name) && fits(k.Value)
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
