package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
)

// membersNamed is how many of a group's sources a digest keeps the names of.
const membersNamed = 8

// A Group is a job's part in a group of sources that share limits.
type Group struct {
	Name    string
	Sources int
	First   []string // the names of the first few sources
	Totals           // of all its sources together
	// Latest is the group's own last change, such as a pause or a new pace. It is zero if there was none.
	Latest journal.Change

	members map[uint64]struct{} // by nameKey
}

// Learned reports whether the group was learned from throttles, and not declared in the config.
func (g Group) Learned() bool { return config.IsLearnedGroup(g.Name) }

// Unnamed counts the sources that First leaves out.
func (g Group) Unnamed() int { return g.Sources - len(g.First) }

// groups are those that a job's requests have passed, by name.
type groups map[string]*Group

func (gs *groups) named(name string) *Group {
	if *gs == nil {
		*gs = groups{}
	}
	if (*gs)[name] == nil {
		name = strings.Clone(name) // or it would keep a whole event alive
		(*gs)[name] = &Group{Name: name, members: map[uint64]struct{}{}}
	}
	return (*gs)[name]
}

func (g *Group) join(source string) {
	g.members[nameKey(source)] = struct{}{}
	if len(g.members) > g.Sources && len(g.First) < membersNamed {
		g.First = append(g.First, strings.Clone(source))
	}
	g.Sources = len(g.members)
}

// Groups lists the groups that the job's sources were in, the most troubled first.
func (d *Digest) Groups() (list []Group) {
	for _, name := range slices.Sorted(maps.Keys(d.groups)) {
		g := *d.groups[name]
		var sum packedTotals
		for member := range g.members {
			sum.add(d.top.totals[member].unpack())
		}
		g.Totals, g.First = sum.unpack(), slices.Sorted(slices.Values(g.First))
		if g.Sources > 0 {
			list = append(list, g)
		}
	}
	slices.SortStableFunc(list, func(a, b Group) int { return cmp.Or(a.compare(b.Totals), cmp.Compare(b.Sources, a.Sources)) })
	return list
}
