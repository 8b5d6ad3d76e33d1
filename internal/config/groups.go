package config

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// GroupMark starts the name of every group, and of no source, so that [Config.Policy] and the verbs
// for sources can take either.
const GroupMark = "@"

const maxGroups = 1000

// Unlimited is a rate that no fleet reaches, in requests a second. It is the max rate of a group that has none.
const Unlimited = 100_000

// A group is one entry under groups: limits that several sources pass together.
type group struct {
	name     string
	hosts    []hostPattern
	table    hostTable
	networks []netip.Prefix
	policy   Policy
}

// IsGroup reports whether a name is a group's.
func IsGroup(name string) bool { return strings.HasPrefix(name, GroupMark) }

// IsLearnedGroup reports whether a group is named after a domain or an address, as no declared one can be.
func IsLearnedGroup(name string) bool { return IsGroup(name) && strings.ContainsAny(name, ".:") }

// openPolicy limits nothing. It is a learned group's, and what a declared one starts from.
func openPolicy() Policy {
	return Policy{
		Rate: defaultRate, MaxRate: Rate{N: Unlimited, Per: time.Second}, Concurrency: maxConcurrency,
		Volume: Volume{Window: time.Hour, Auto: true}, RetryBudget: RetryBudget{Share: 1},
	}
}

func groupForm() form[group] {
	return object[group]{
		keys: []key[group]{
			field("hosts", list(scalar(anyText(), parseHostPattern)), func(g *group) *[]hostPattern { return &g.hosts },
				"The hosts whose sources are in the group, written as a source's are."),
			field("networks", list(scalar(anyText(), parseNetwork)), func(g *group) *[]netip.Prefix { return &g.networks },
				"The addresses whose sources are in the group, as CIDRs."),
			field("rate", rate(), func(g *group) *Rate { return &g.policy.Rate },
				"The pace that its sources start at together. Given without max_rate, it is also the max rate."),
			field("max_rate", rate(), func(g *group) *Rate { return &g.policy.MaxRate },
				"The highest pace of all its sources together."),
			field("concurrency", integer(1, maxConcurrency), func(g *group) *int { return &g.policy.Concurrency },
				"Requests in flight for all its sources together."),
			field("volume", scalar(textLike(volumeSyntax), parseVolume), func(g *group) *Volume { return &g.policy.Volume },
				"A rolling budget of requests for all its sources together, such as 2000/1h."),
		},
		check: checkGroup,
	}.form()
}

func checkGroup(n *node, g *group) {
	given, p := g.policy, openPolicy()
	p.MaxRate = cmp.Or(given.MaxRate, given.Rate, p.MaxRate)
	p.Rate = cmp.Or(given.Rate, p.MaxRate) // its sources each start slowly as it is
	p.Concurrency = cmp.Or(given.Concurrency, p.Concurrency)
	p.Volume = cmp.Or(given.Volume, p.Volume)
	g.policy = p

	switch {
	case len(g.hosts)+len(g.networks) == 0:
		n.fail("a group needs hosts or networks, to say which sources are in it")
	case p.Rate.PerSecond() > p.MaxRate.PerSecond():
		n.get("rate").failf("%s is above max_rate, %s", p.Rate, p.MaxRate)
	case given.Volume.Auto:
		n.get("volume").fail("a group's volume is not learned: give a number, such as 2000/1h")
	}
}

func (f *file) readGroups(n *node, groupForm form[group]) {
	for _, entry := range n.entries(maxGroups) {
		if !poolName.MatchString(entry.key) || strings.Contains(entry.key, ".") || utf8.RuneCountInString(entry.key) > maxPoolName {
			entry.fail("a group's name is a word of letters, digits, - and _")
			continue
		}
		g := groupForm.fresh()
		groupForm.read(entry, &g)
		g.name, g.table = GroupMark+entry.key, hostTable{}
		for _, host := range g.hosts {
			g.table.add(host, g.name)
		}
		f.groups = append(f.groups, &g)
	}
}

// GroupNames lists the groups that the file declares.
func (c *Config) GroupNames() (names []string) {
	for _, g := range c.groups {
		names = append(names, g.name)
	}
	return names
}

// GroupsOf lists the declared groups that a URL is in: by its host, or by the address of that host, which
// may be unknown.
func (c *Config) GroupsOf(u *url.URL, address netip.Addr) (names []string) {
	if len(c.groups) > 0 && !address.IsValid() {
		address, _ = netip.ParseAddr(u.Hostname())
	}
	for _, g := range c.groups {
		_, listed := g.table.sourceOf(u)
		if listed || slices.ContainsFunc(g.networks, func(p netip.Prefix) bool { return p.Contains(address.Unmap()) }) {
			names = append(names, g.name)
		}
	}
	return names
}

// GroupMembers lists, by declared group, the sources that their hosts alone put in it: those that the group
// or the file names, and any of known. It sends nothing, so it leaves out a host that only its address puts there.
func (c *Config) GroupMembers(known []string) map[string][]string {
	members := map[string][]string{}
	add := func(p hostPattern) {
		u := p.example()
		for _, name := range c.GroupsOf(u, netip.Addr{}) {
			members[name] = append(members[name], c.SourceOf(u))
		}
	}
	for _, g := range c.groups {
		for _, p := range g.hosts {
			// A wildcard stands for any number of sources, unless the file gives them all to one.
			if p.exact() || c.Named(c.SourceOf(p.example())) {
				add(p)
			}
		}
	}
	for _, e := range c.hosts.entries() {
		add(e.hostPattern)
	}
	for _, source := range known {
		if len(c.groups) > 0 && !c.Named(source) { // so its name is its host
			add(patternOf(&url.URL{Host: source}))
		}
	}
	return members
}

func (c *Config) groupPolicy(name string) *Policy {
	for _, g := range c.groups {
		if g.name == name {
			return &g.policy
		}
	}
	return new(openPolicy())
}
