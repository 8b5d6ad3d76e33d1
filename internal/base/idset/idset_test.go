package idset

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/heed/heed/pkg/tasks"
)

func numbered(n int) (id tasks.ID) {
	binary.BigEndian.PutUint64(id[4:], uint64(n))
	return id
}

func (s *Set) bytesPerID() float64 {
	slots := 0
	for _, t := range s.shards {
		slots += len(t.slots)
	}
	return float64(slots*len(free)) / float64(s.Len())
}

func TestSetAgreesWithMap(t *testing.T) {
	for seed, universe := range []int{2, 50, 700, 20_000} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var set Set
		model := map[tasks.ID]bool{}
		for step := range 100_000 {
			id := numbered(random.IntN(universe))
			want := model[id]
			var got bool
			switch random.IntN(4) {
			case 0:
				got = set.Has(id)
			case 1:
				got = set.Remove(id)
				delete(model, id)
			default:
				got = !set.Add(id)
				model[id] = true
			}
			if got != want || set.Len() != len(model) {
				t.Fatalf("seed %d, step %d: present = %t, Len = %d; want %t, %d", seed, step, got, set.Len(), want, len(model))
			}
		}
	}
}

func TestLargeSetIsCompact(t *testing.T) {
	var set Set
	for n := 1; n <= 400_000; n++ {
		set.Add(numbered(n))
		if n%50_000 == 0 && set.bytesPerID() > 18 {
			t.Errorf("%d ids take %.1f bytes each, want at most 18", n, set.bytesPerID())
		}
	}
}

func BenchmarkTenMillion(b *testing.B) {
	const size = 10_000_000
	for b.Loop() {
		var set Set
		for n := range size {
			set.Add(numbered(n))
		}
		b.ReportMetric(set.bytesPerID(), "B/id")
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*size), "ns/id")
}
