package history

import (
	"cmp"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
)

const (
	// MaxSources is how many sources a digest keeps.
	MaxSources = 512

	troubleWeight = 20 // of a failed attempt, against 1 for any other
	sketchCells   = 1 << 20
)

// topSources keeps the sources that weigh most. Once there are too many, it weighs them all in a
// count-min sketch, so one that becomes troubled late still earns its place.
type topSources struct {
	sources map[string]*Source
	weights []uint32 // nil until then
	floor   int      // a source must outweigh this to come in
}

// note adds to a source's weight, and returns its history if that is kept.
func (r *topSources) note(name string, weight int) *Source {
	s := r.sources[name]
	if s == nil && name != "" {
		s = r.enter(name, weight)
	}
	if s != nil {
		s.weight += weight
	}
	return s
}

func (r *topSources) enter(name string, weight int) *Source {
	if len(r.sources) == MaxSources {
		r.thin()
	}
	s := &Source{Name: name}
	if r.weights != nil {
		s.weight = r.weighed(name)
		if s.weight+weight <= r.floor {
			r.raise(name, s.weight+weight)
			return nil
		}
		s.Partial = s.weight > 0
	}
	if r.sources == nil {
		r.sources = map[string]*Source{}
	}
	r.sources[name] = s
	return s
}

// thin drops the lighter half.
func (r *topSources) thin() {
	if r.weights == nil {
		r.weights = make([]uint32, sketchCells)
	}
	lightest := slices.SortedFunc(maps.Values(r.sources), func(a, b *Source) int {
		return cmp.Or(cmp.Compare(a.weight, b.weight), strings.Compare(b.Name, a.Name))
	})
	for _, s := range lightest[:MaxSources/2] {
		r.raise(s.Name, s.weight)
		r.floor = s.weight
		delete(r.sources, s.Name)
	}
}

func cells(name string) (a, b uint64) {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name))
	sum := h.Sum64() * 0x9e3779b97f4a7c15 // spreads names that differ only at the end
	return sum >> 44, sum >> 20 % sketchCells
}

// weighed is never less than the weight that raise was given.
func (r *topSources) weighed(name string) int {
	a, b := cells(name)
	return int(min(r.weights[a], r.weights[b]))
}

func (r *topSources) raise(name string, weight int) {
	a, b := cells(name)
	r.weights[a], r.weights[b] = max(r.weights[a], uint32(weight)), max(r.weights[b], uint32(weight))
}
