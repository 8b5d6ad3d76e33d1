package config

import (
	"net/url"
	"slices"
	"strings"
)

// Regroups returns a test of whether c may give some URL of a source of old to another source. It errs only
// toward yes.
func (c *Config) Regroups(old *Config) func(source string) bool {
	added := c.hosts.less(old.hosts)
	losers := map[string]bool{}
	for _, e := range old.hosts.less(c.hosts) {
		losers[e.source] = true
	}
	for _, e := range old.hosts.entries() {
		losers[e.source] = losers[e.source] || slices.ContainsFunc(added, func(a hostEntry) bool {
			return a.source != e.source && overlap(a.host, e.host) && (a.port == e.port || a.port == "*" || a.port == "" || e.port == "*" || e.port == "")
		})
	}
	partial := slices.DeleteFunc(added, func(e hostEntry) bool { return e.path == "" })
	return func(source string) bool {
		if old.Named(source) {
			return losers[source]
		}
		// It is a host, which is lost whole or by a path.
		root := url.URL{Host: strings.TrimSuffix(source, "~unlisted")}
		for _, scheme := range []string{"http", "https"} {
			root.Scheme = scheme
			if old.SourceOf(&root) == source && c.SourceOf(&root) != source {
				return true
			}
		}
		return slices.ContainsFunc(partial, func(e hostEntry) bool { return overlap(e.host, asciiHost(root.Hostname())) })
	}
}

// less lists the entries that o lacks.
func (t hostTable) less(o hostTable) []hostEntry {
	return slices.DeleteFunc(t.entries(), func(e hostEntry) bool { return slices.Contains(o[e.host], e) })
}

// overlap reports whether some name matches the hosts of two patterns.
func overlap(a, b string) bool {
	covers := func(wildcard, host string) bool {
		return strings.HasPrefix(wildcard, ".") && strings.HasSuffix(host, wildcard)
	}
	return a == b || covers(a, b) || covers(b, a)
}
