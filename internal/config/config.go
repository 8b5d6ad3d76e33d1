// Package config reads heed's YAML configuration.
//
// It is strict: an unknown key or a bad value is refused with its line and,
// where there is one, the nearest right spelling. A message never repeats a
// value that could be a secret. What is parsed is complete, with all defaults
// filled in, and is never changed, so any number of goroutines may share it.
//
// Each key is declared once, with its help text and the code that reads it.
// The parser and the JSON Schema both come from those declarations.
//
// x/text turns the file into text. It knows UTF-16 only by a byte order mark,
// so the test for a file without one, which YAML allows, is written here.
package config

import (
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
)

// Config is a whole configuration.
type Config struct {
	UserAgent string
	// RobotsAgent is the name that robots.txt is matched on; "" for the one in the User-Agent.
	RobotsAgent string
	// AllowNetworks lists the private ranges that may be fetched.
	AllowNetworks []netip.Prefix
	Alerts
	// TraceURL holds "{id}" in place of a trace id; "" for none.
	TraceURL string
	// Retention is how long a fleet keeps a finished job; 0 is for ever.
	Retention time.Duration
	Pools     map[string]*Pool
	// Signature is nil if requests are not signed.
	Signature *Signature

	text      []byte
	overrides Overrides
	defaults  *Policy
	sources   map[string]*Policy
	hosts     hostTable
	groups    []*group
	proxies   map[string]Proxy
}

// Text returns the file in UTF-8, with no ${NAME} expanded and without the
// overrides. The caller must not change it.
func (c *Config) Text() []byte { return c.text }

// SourceOf names the source of an absolute URL: the one with the longest
// matching entry in its hosts, or else the lower-case host, with its port
// unless that is the scheme's own.
//
// A host that happens to have the name of a source which does not list it gets
// the suffix "~unlisted", so that it never receives that source's credentials.
func (c *Config) SourceOf(u *url.URL) string {
	source, listed := c.hosts.sourceOf(u)
	if !listed && c.Named(source) {
		return source + "~unlisted"
	}
	return source
}

// SourceAt is [Config.SourceOf] for a URL as text. It is "" for what is no URL.
func (c *Config) SourceAt(address string) string {
	u, err := weburl.Parse(address)
	if err != nil {
		return ""
	}
	return c.SourceOf(u)
}

// Policy returns a source's policy, or a group's. All sources that the file does not name
// share one, made of its defaults.
func (c *Config) Policy(source string) *Policy {
	if p, ok := c.sources[source]; ok {
		return p
	}
	if IsGroup(source) {
		return c.groupPolicy(source)
	}
	return c.defaults
}

// AnyRules reports whether the rules of any source or kind of page pass a test.
func (c *Config) AnyRules(test func(*Rules) bool) bool {
	for _, p := range c.sources {
		if p.Any(test) {
			return true
		}
	}
	return c.defaults.Any(test)
}

// Named reports whether the file names the source.
func (c *Config) Named(source string) bool { return c.sources[source] != nil }

// Names returns the sources that the file names, sorted.
func (c *Config) Names() []string { return slices.Sorted(maps.Keys(c.sources)) }

// SourcesWithHost lists the sources that have some text in one of their hosts.
func (c *Config) SourcesWithHost(text string) (names []string) {
	for _, e := range c.hosts.entries() {
		if strings.Contains(e.host+":"+e.port, text) {
			names = append(names, e.source)
		}
	}
	return names
}

// SameSources reports whether every URL has the same source under both configs.
func (c *Config) SameSources(o *Config) bool { return maps.EqualFunc(c.hosts, o.hosts, slices.Equal) }

// Proxy returns the proxy whose [Proxy.Name] is name, in any pool.
func (c *Config) Proxy(name string) (Proxy, bool) {
	p, ok := c.proxies[name]
	return p, ok
}

// Variables returns the name of every ${NAME} in the config, sorted, each once.
func (c *Config) Variables() []string {
	templates := []Template{c.Webhook}
	if c.Signature != nil {
		templates = append(templates, c.Signature.Key)
	}
	for _, p := range c.proxies {
		templates = append(templates, p.URL)
	}
	for _, p := range c.sources {
		templates = slices.AppendSeq(templates, maps.Values(p.Headers))
		switch {
		case p.Auth == nil:
		case p.Auth.OAuth2 != nil:
			templates = append(templates, p.Auth.OAuth2.ClientID, p.Auth.OAuth2.ClientSecret)
			templates = slices.AppendSeq(templates, maps.Values(p.Auth.OAuth2.Params))
		default:
			templates = slices.AppendSeq(templates, maps.Values(p.Auth.Login.Form))
		}
	}
	var names []string
	for _, t := range templates {
		names = append(names, t.Variables()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
