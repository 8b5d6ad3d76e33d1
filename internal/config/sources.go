package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxSources = 10_000

// A source is one entry under sources: its hosts, and settings of type T.
type source[T any] struct {
	hosts    []hostPattern
	settings T
}

// sourceForm adds hosts to the keys that o declares. o must have a check.
func sourceForm[T any](o object[T]) form[source[T]] {
	hosts := field("hosts", list(scalar(anyText(), parseHostPattern)), func(s *source[T]) *[]hostPattern { return &s.hosts },
		"The hosts that share the source's limits, such as shop.example.com, *.example.com or api.example.com:8443/search.")
	return object[source[T]]{
		keys:      append([]key[source[T]]{hosts}, embed(o.keys, func(s *source[T]) *T { return &s.settings })...),
		check:     func(n *node, s *source[T]) { o.check(n, &s.settings) },
		elsewhere: o.elsewhere,
	}.form()
}

// maxSourceName fits a host and its port. It is checked apart from the pattern, since a counted
// repeat of Unicode classes takes megabytes to compile.
const maxSourceName = 261

// sourceName leaves out ~, which [Config.SourceOf] keeps for itself.
var sourceName = regexp.MustCompile(`^[\pL\pN_*\[][\pL\pN_.:\[\]-]*$`)

// readSources reads each source over a copy of base, and enters its hosts in table.
func readSources[T any](n *node, f form[source[T]], base T, table hostTable) map[string]*T {
	sources := map[string]*T{}
	for _, entry := range n.entries(maxSources) {
		if !sourceName.MatchString(entry.key) || utf8.RuneCountInString(entry.key) > maxSourceName {
			entry.fail("a source's name is a host, or a word of letters, digits, - and _")
			continue
		}
		s, faults := source[T]{settings: base}, n.doc.failures
		if !entry.null() {
			f.read(entry, &s)
		}
		if n.doc.failures == faults {
			enterHosts(entry, s.hosts, table)
			sources[entry.key] = &s.settings
		}
	}
	return sources
}

// enterHosts takes the name of a source that lists no hosts for its one host.
func enterHosts(n *node, hosts []hostPattern, table hostTable) {
	places := []*node{n}
	if len(hosts) > 0 {
		places = n.get("hosts").items()
	} else {
		own, err := parseHostPattern(n.key)
		if err != nil || !strings.ContainsAny(n.key, ".:") && n.key != "localhost" {
			n.fail("hosts is missing: only a source that is named after its host, such as shop.example.com, can do without")
			return
		}
		hosts = []hostPattern{own}
	}
	for i, host := range hosts {
		if owner := table.add(host, n.key); owner != "" && owner != n.key {
			places[i].failf("this host already belongs to the source %s", owner)
		}
	}
}

// checkSecrets keeps credentials from going to whatever host a list may name.
func checkSecrets(n *node) {
	const advice = "so that it is sent to no others: put it under a source that lists them"
	if n.gives("hosts") && len(n.get("hosts").items()) > 0 {
		return
	}
	if n.gives("auth") {
		n.get("auth").fail("a credential needs hosts, " + advice)
	}
	if n.gives("headers") {
		for _, header := range n.get("headers").children {
			if len(Template(header.text).Variables()) > 0 {
				header.fail("a header that holds ${…} needs hosts, " + advice)
			}
		}
	}
}

// checkPool holds a level's pool to those that the file declares.
func checkPool(n *node, pools []string) {
	switch pool := n.get("pool"); {
	case !n.gives("pool") || pool.text == "" || slices.Contains(pools, pool.text):
	case len(pools) == 0:
		pool.failf("there is no pool %s: declare it under pools", show(pool.text))
	default:
		pool.failf("there is no pool %s: %s", show(pool.text), advise(pool.text, pools))
	}
}
