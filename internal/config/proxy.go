package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

var proxySchemes = []string{"http", "https", "socks5", "socks5h"}

// Resolve returns the proxy's address, with the variables from lookup filled
// in. A variable within the user name or password is taken as it is, so it
// needs no escaping. An error names the proxy, and never holds its password.
func (p Proxy) Resolve(lookup func(string) (string, bool)) (*url.URL, error) {
	text := string(p.URL)
	at := strings.LastIndexByte(text, '@') + 1
	escaped := func(name string) (string, bool) {
		value, ok := lookup(name)
		if !strings.Contains(text[:at], "://") {
			return value, ok // it holds the scheme too
		}
		if !strings.Contains(text[strings.Index(text, "://")+len("://"):at], ":") {
			// With no colon beside it, it may hold both the name and the password.
			if user, password, both := strings.Cut(value, ":"); both {
				return url.UserPassword(user, password).String(), ok
			}
		}
		return url.User(value).String(), ok
	}
	credentials, credentialsErr := Template(text[:at]).Expand(escaped)
	address, addressErr := Template(text[at:]).Expand(lookup)
	u, urlErr := parseProxyURL(credentials + address)
	if err := cmp.Or(credentialsErr, addressErr, urlErr); err != nil {
		return nil, fmt.Errorf("proxy %s: %w", p.Name, err)
	}
	return u, nil
}

// parseProxyURL drops the error of url.Parse, which repeats the password.
func parseProxyURL(text string) (*url.URL, error) {
	scheme, _, _ := strings.Cut(text, "://")
	if !slices.Contains(proxySchemes, strings.ToLower(scheme)) {
		return nil, errors.New("a proxy's URL starts with http://, https://, socks5:// or socks5h://")
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || !validPort(u.Port()) || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, errors.New("the proxy's URL is malformed: want one such as http://user:${PASS}@host:3128")
	}
	return u, nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && n > 0
}

// parseProxy checks as much of a proxy's URL as can be known without its variables.
func parseProxy(text string) (Template, error) {
	t, err := parseTemplate(text)
	if err != nil || strings.HasPrefix(text, "${") {
		return t, err
	}
	_, err = parseProxyURL(placeholder.ReplaceAllString(text, "1"))
	return t, err
}

// nameProxies names each proxy after its pool and address, with no user name
// or password. Proxies that share an address, as a gateway's do, are numbered.
func nameProxies(pool string, proxies []Proxy) {
	seen := map[string]int{}
	for i, p := range proxies {
		address := string(p.URL)
		if at := strings.LastIndexByte(address, '@'); at >= 0 {
			address = address[at+1:]
		} else if _, rest, ok := strings.Cut(address, "://"); ok {
			address = rest
		}
		name := pool + "/" + strings.TrimRight(address, "/")
		seen[name]++
		if seen[name] > 1 {
			name += "#" + strconv.Itoa(seen[name])
		}
		proxies[i].Name = name
	}
}
