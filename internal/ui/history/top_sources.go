package history

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
)

// MaxSources is how many sources a digest keeps the history of.
const MaxSources = 512

// Totals are the figures that a digest has of every source, however many there are.
type Totals struct{ Attempts, OK, Completed, Failed, Excluded int }

// Trouble counts the attempts and the tasks that failed.
func (t Totals) Trouble() int { return t.Attempts - t.OK + t.Failed }

// compare orders the most troubled first, and then the busiest.
func (t Totals) compare(o Totals) int {
	return cmp.Or(cmp.Compare(o.Trouble(), t.Trouble()), cmp.Compare(o.Attempts, t.Attempts), cmp.Compare(o.Excluded, t.Excluded))
}

// packedTotals are Totals in half the room, since a job may have millions of sources.
type packedTotals [5]uint32

func (p packedTotals) unpack() Totals {
	return Totals{int(p[0]), int(p[1]), int(p[2]), int(p[3]), int(p[4])}
}

func (p *packedTotals) add(more Totals) {
	for i, n := range [...]int{more.Attempts, more.OK, more.Completed, more.Failed, more.Excluded} {
		p[i] += uint32(n)
	}
}

// topSources counts every source, and keeps the history of those that rank highest. A source's rank
// only rises, so the first MaxSources/2 are always among them, if perhaps not from their first event.
type topSources struct {
	only    []string // the sources to take in; nil for all
	sources map[string]*Source
	totals  map[uint64]packedTotals // by nameKey
	floor   *Totals                 // the best that was dropped, which a source must beat to come in
}

var nameSeed = maphash.MakeSeed()

// nameKey stands for a source's name in less room.
func nameKey(name string) uint64 { return maphash.String(nameSeed, name) }

func (t *topSources) totalsOf(name string) Totals {
	return t.totals[nameKey(name)].unpack()
}

// add adds to a source's totals, and returns its history if that is kept.
func (t *topSources) add(name string, more Totals) *Source {
	if name == "" || t.only != nil && !slices.Contains(t.only, name) {
		return nil
	}
	if t.sources == nil {
		t.sources, t.totals = map[string]*Source{}, map[uint64]packedTotals{}
	}
	key := nameKey(name)
	totals, seen := t.totals[key]
	totals.add(more)
	t.totals[key] = totals
	if t.sources[name] == nil && (t.floor == nil || totals.unpack().compare(*t.floor) < 0) {
		t.makeRoom()
		name = strings.Clone(name) // or it would keep a whole event alive
		t.sources[name] = &Source{Name: name, Partial: seen}
	}
	return t.sources[name]
}

// makeRoom drops the lower half of a full set.
func (t *topSources) makeRoom() {
	if len(t.sources) < MaxSources {
		return
	}
	dropped := t.ranked()[MaxSources/2:]
	t.floor = new(t.totalsOf(dropped[0].Name))
	for _, s := range dropped {
		delete(t.sources, s.Name)
	}
}

func (t *topSources) ranked() []*Source {
	return slices.SortedFunc(maps.Values(t.sources), func(a, b *Source) int {
		return cmp.Or(t.totalsOf(a.Name).compare(t.totalsOf(b.Name)), strings.Compare(a.Name, b.Name))
	})
}
