package fetch

import (
	"fmt"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// EnvironmentProxy reads HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, in
// either case, and returns what picks a URL's proxy: nil for a direct request,
// as to loopback. A malformed variable is an error, never a direct request.
func EnvironmentProxy() func(*url.URL) (*url.URL, error) {
	plain, plainErr := proxyVariable("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
	secure, secureErr := proxyVariable("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")
	pick := (&httpproxy.Config{HTTPProxy: plain, HTTPSProxy: secure, NoProxy: httpproxy.FromEnvironment().NoProxy}).ProxyFunc()
	return func(u *url.URL) (*url.URL, error) {
		switch {
		case u.Scheme == "http" && plainErr != nil:
			return nil, plainErr
		case u.Scheme == "https" && secureErr != nil:
			return nil, secureErr
		}
		return pick(u)
	}
}

// proxyVariable returns the first of the variables that is set. The error
// leaves out its value, which may hold a password.
func proxyVariable(names ...string) (string, error) {
	for _, name := range names {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			continue
		}
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		u, err := url.Parse(value)
		if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" && !isSOCKS(u) {
			return "", fmt.Errorf("%s is not a proxy's URL: want one such as http://host:3128 or socks5://host:1080", name)
		}
		return value, nil
	}
	return "", nil
}
