package config

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/heed/heed/internal/base/weburl"
)

// A hostPattern is one entry of a source's hosts.
type hostPattern struct {
	// host is in lower-case ASCII. A wildcard is kept as its suffix: ".example.com".
	host string
	// port is "" for the scheme's own, and "*" for any.
	port string
	// path is a prefix of whole segments, with no slash at its end.
	path string
}

type hostEntry struct {
	hostPattern
	source string
}

// A hostTable holds the entries for each host and wildcard suffix, best match first.
type hostTable map[string][]hostEntry

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

func parseHostPattern(text string) (hostPattern, error) {
	switch {
	case strings.Contains(text, "@"):
		return hostPattern{}, errors.New("a host takes no user name or password")
	case strings.Contains(text, "://"):
		return hostPattern{}, errors.New("leave out the scheme: want a host such as shop.example.com")
	case strings.ContainsAny(text, "?#"):
		return hostPattern{}, errors.New("a host may have a port and a path, but no query")
	}
	text, wild := strings.CutPrefix(text, "*.")
	authority, path, _ := strings.Cut(text, "/")
	authority, anyPort := strings.CutSuffix(authority, ":*")
	if strings.Contains(authority+path, "*") {
		return hostPattern{}, errors.New("* stands only for the start of a name or for a port, as in *.example.com:*; a path already covers all below it")
	}
	u, err := url.Parse("http://" + authority + "/" + path)
	if err != nil {
		return hostPattern{}, errNoHost
	}

	p := patternOf(u)
	_, notAddress := netip.ParseAddr(p.host)
	if notAddress != nil && !hostName.MatchString(p.host) || notAddress == nil && wild || anyPort && p.port != "" {
		return hostPattern{}, errNoHost
	}
	if !validPort(p.port) {
		return hostPattern{}, errors.New("a port is a number from 1 to 65535")
	}
	p.port = strings.TrimLeft(p.port, "0")
	if anyPort {
		p.port = "*"
	}
	if wild {
		p.host = "." + p.host
	}
	return p, nil
}

// patternOf matches u, and all that is below it.
func patternOf(u *url.URL) hostPattern {
	return hostPattern{host: asciiHost(u.Hostname()), port: u.Port(), path: strings.TrimRight(u.Path, "/")}
}

// exact reports whether p is one host and one port.
func (p hostPattern) exact() bool { return !strings.HasPrefix(p.host, ".") && p.port != "*" }

// example returns a URL that p matches.
func (p hostPattern) example() *url.URL {
	host, port := p.host, strings.TrimPrefix(p.port, "*")
	if strings.HasPrefix(host, ".") {
		host = "any" + host
	}
	return &url.URL{Scheme: "https", Host: net.JoinHostPort(host, cmp.Or(port, "443")), Path: p.path}
}

var errNoHost = errors.New("want a host such as shop.example.com, *.example.com or api.example.com:8443/search")

// asciiHost returns the form in which hosts are compared.
func asciiHost(host string) string {
	if strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		if ascii, err := idna.Lookup.ToASCII(host); err == nil {
			host = ascii
		}
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// add gives p to source, and returns "" or the source that already has it.
func (t hostTable) add(p hostPattern, source string) (owner string) {
	entries := t[p.host]
	at, found := slices.BinarySearchFunc(entries, p, func(e hostEntry, p hostPattern) int {
		return cmp.Or(
			cmp.Compare(len(p.path), len(e.path)),
			cmp.Compare(portRank(e.port), portRank(p.port)),
			cmp.Compare(e.path, p.path),
			cmp.Compare(e.port, p.port),
		)
	})
	if found {
		return entries[at].source
	}
	t[p.host] = slices.Insert(entries, at, hostEntry{p, source})
	return ""
}

// portRank puts a stated port (-1) before the scheme's own, and that before any.
func portRank(port string) int { return slices.Index([]string{"", "*"}, port) }

// entries returns a new slice of them all, in no order.
func (t hostTable) entries() []hostEntry { return slices.Concat(slices.Collect(maps.Values(t))...) }

// sourceOf returns the source that lists u, or else the name of u's own host.
func (t hostTable) sourceOf(u *url.URL) (source string, listed bool) {
	own := "80"
	if strings.EqualFold(u.Scheme, "https") {
		own = "443"
	}
	port := cmp.Or(u.Port(), own)
	if len(t) > 0 {
		if source, ok := t.match(asciiHost(u.Hostname()), port, port == own, u.Path); ok {
			return source, true
		}
	}
	return weburl.Host(u), false
}

// match tries the host itself, and then each of its suffixes, longest first.
func (t hostTable) match(host, port string, ownPort bool, path string) (string, bool) {
	for host != "" {
		for _, e := range t[host] {
			if (e.port == port || e.port == "*" || e.port == "" && ownPort) && within(path, e.path) {
				return e.source, true
			}
		}
		dot := strings.IndexByte(host[1:], '.')
		if dot < 0 {
			break
		}
		host = host[1+dot:]
	}
	return "", false
}

func within(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '/')
}
