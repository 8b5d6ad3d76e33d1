// Package weburl reads the URLs that people and servers write.
//
// It accepts what a browser accepts and changes as little as it can: the host
// is brought to one spelling, the fragment is dropped, and the path and query
// keep their order and their escapes. No error repeats the URL, which may hold
// a password.
package weburl

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// MaxLength is the size of the longest URL that Parse accepts, in bytes.
const MaxLength = 64 << 10

var (
	errScheme  = errors.New("the URL does not start with http:// or https://")
	errTooLong = fmt.Errorf("the URL is longer than %d KiB", MaxLength>>10)
)

// Parse reads an absolute http or https URL. The result's host is lower-case
// ASCII, without the scheme's own port, and its String parses to the same URL.
func Parse(raw string) (*url.URL, error) {
	return parse(&url.URL{}, raw) // once inlined, this costs no allocation to a caller that keeps no URL
}

func parse(u *url.URL, raw string) (*url.URL, error) {
	if len(raw) > MaxLength {
		return nil, errTooLong
	}
	scheme, rest, ok := cutScheme(clean(raw))
	if !ok {
		return nil, errScheme
	}
	authority, target := cutAuthority(rest)
	u.Scheme = scheme
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		u.User, authority = parseUser(authority[:at]), authority[at+1:]
	}
	host, err := parseHost(scheme, authority)
	if err != nil {
		return nil, err
	}
	u.Host = host
	setTarget(u, target)
	return u, nil
}

// Resolve reads ref, a link or a Location header, as a browser at base does.
// It fails unless the result is an http or https URL. The user and password of
// base go with it to any URL of the same origin, as Basic auth does in a browser.
func Resolve(base *url.URL, ref string) (*url.URL, error) {
	if len(ref) > MaxLength {
		return nil, errTooLong
	}
	ref = forwardSlashes(clean(ref))
	scheme := base.Scheme
	if name, rest, ok := strings.Cut(ref, ":"); ok && isScheme(name) {
		scheme, ref = strings.ToLower(name), rest
	}
	if scheme != base.Scheme || strings.HasPrefix(ref, "//") {
		u, err := Parse(scheme + "://" + strings.TrimLeft(ref, "/"))
		if err != nil {
			return nil, err
		}
		if u.User == nil && base.User != nil && Origin(u) == Origin(base) {
			u.User = base.User
		}
		return resolveReference(base, u), nil
	}
	var relative url.URL
	setTarget(&relative, ref)
	return resolveReference(base, &relative), nil
}

// encodedDots matches a path segment that browsers take for "." or "..".
var encodedDots = regexp.MustCompile(`(?i)^(\.|%2e){1,2}$`)

// resolveReference does what browsers do and net/url does not. Servers and firewalls that have only
// ever met browsers refuse a query with a bare quote or angle bracket.
func resolveReference(base, ref *url.URL) *url.URL {
	ref.RawQuery = escape(ref.RawQuery, unfitForQuery)
	if strings.Contains(strings.ToLower(ref.RawPath), "%2e") {
		segments := strings.Split(ref.RawPath, "/")
		for i, segment := range segments {
			if encodedDots.MatchString(segment) {
				segments[i] = Unescape(segment)
			}
		}
		ref.RawPath = strings.Join(segments, "/")
	}
	u := base.ResolveReference(ref) // drops dot segments
	u.Fragment, u.RawFragment = "", ""
	return u
}

// HashRoute returns the fragment of raw, with its "#", if it names a page of an application that runs
// in the browser, as "#/orders" and "#!orders" do. The application's root has none.
func HashRoute(raw string) string {
	_, fragment, _ := strings.Cut(raw, "#")
	fragment = strings.TrimSpace(fragment)
	if rest := strings.TrimLeft(fragment, "/!"); rest == "" || rest == fragment {
		return ""
	}
	return "#" + escape(lineBreaks.Replace(fragment), unsendable)
}

// SetHashRoute gives u the fragment that [HashRoute] returned.
func SetHashRoute(u *url.URL, route string) {
	u.RawFragment = strings.TrimPrefix(route, "#")
	u.Fragment = Unescape(u.RawFragment)
}

// Target returns the path and query of a URL that Parse accepts, as a request
// line carries them. Only spaces, control bytes and non-ASCII are escaped, so
// it keeps the few bytes that a url.URL cannot, such as "|" and a lone "%".
func Target(raw string) string {
	_, rest, _ := cutScheme(clean(raw))
	_, target := cutAuthority(rest)
	if !strings.HasPrefix(target, "/") {
		target = "/" + target
	}
	return escape(target, unsendable)
}

// Origin returns the scheme and Host of u, as in "https://example.com".
func Origin(u *url.URL) string {
	return u.Scheme + "://" + Host(u)
}

// Host returns the host of u in lower case, with its port unless that is the
// scheme's own.
func Host(u *url.URL) string {
	host := strings.TrimSuffix(strings.ToLower(u.Host), ":")
	if u.Scheme == "https" {
		return strings.TrimSuffix(host, ":443")
	}
	return strings.TrimSuffix(host, ":80")
}

// Site is Host without any "www.", since a site with and without that is one.
func Site(u *url.URL) string { return strings.TrimPrefix(Host(u), "www.") }

// Redact returns raw with its password hidden. It also works on text that
// Parse refuses, and returns raw itself when there is nothing to hide.
func Redact(raw string) string {
	if !strings.Contains(raw, "@") {
		return raw
	}
	start := 0
	if i := strings.IndexByte(raw, '/'); i == 0 || i > 0 && raw[i-1] == ':' {
		start = len(raw) - len(strings.TrimLeft(raw[i:], "/"))
	}
	authority, _ := cutAuthority(raw[start:])
	if _, err := parseHost("http", authority); err != nil && !strings.Contains(authority, "@") {
		authority = raw[start:] // a password with a bare "/", "?" or "#" in it
	}
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	if colon < 0 || colon > at {
		return raw
	}
	return raw[:start+colon+1] + "xxxxx" + raw[start+at:]
}

// clean drops the fragment, the space around raw, and tabs and line breaks in it.
func clean(raw string) string {
	raw, _, _ = strings.Cut(raw, "#")
	for i := range len(raw) {
		if raw[i] <= ' ' {
			return lineBreaks.Replace(strings.TrimFunc(raw, func(r rune) bool { return r <= ' ' }))
		}
	}
	return raw
}

var lineBreaks = strings.NewReplacer("\t", "", "\r", "", "\n", "")

// forwardSlashes turns the backslashes before the query into slashes.
func forwardSlashes(ref string) string {
	path, _, _ := strings.Cut(ref, "?")
	if !strings.Contains(path, `\`) {
		return ref
	}
	return strings.ReplaceAll(path, `\`, "/") + ref[len(path):]
}

func cutScheme(raw string) (scheme, rest string, ok bool) {
	name, rest, ok := strings.Cut(raw, "://")
	scheme = strings.ToLower(name)
	return scheme, rest, ok && (scheme == "http" || scheme == "https")
}

func cutAuthority(rest string) (authority, target string) {
	for i := range len(rest) {
		if c := rest[i]; c == '/' || c == '?' || c == '#' || c == '\\' {
			return rest[:i], rest[i:]
		}
	}
	return rest, ""
}

func isScheme(s string) bool {
	for i := range len(s) {
		if c := s[i]; !isLetter(c) && (i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.') {
			return false
		}
	}
	return s != ""
}

func parseUser(info string) *url.Userinfo {
	name, password, ok := strings.Cut(info, ":")
	switch {
	case ok:
		return url.UserPassword(Unescape(name), Unescape(password))
	case name != "":
		return url.User(Unescape(name))
	}
	return nil
}

func setTarget(u *url.URL, target string) {
	path, query, asks := strings.Cut(target, "?")
	u.Path = path
	if !isPlainPath(path) {
		path = escape(path, unfitForPath)
		u.Path = Unescape(path)
		if u.Path != path || strings.ContainsAny(path, "!'()*[]") {
			u.RawPath = path // net/url would spell it differently
		}
	}
	u.RawQuery, u.ForceQuery = escape(query, unsendable), asks && query == ""
}
