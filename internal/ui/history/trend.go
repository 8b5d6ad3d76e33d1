package history

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A trend is how failures lie over the levels of a load.
type trend struct {
	bands []Band // the lowest level first
	all   Band   // their sum
	// z is by how many standard deviations the failures' mean rank lies above what chance gives.
	z float64
}

// The values of z at which a trend is taken for real, and for worth a mention.
const firmZ, tentativeZ = 3, 2.1

func trendOf(byLevel map[float64]Band) trend {
	bands := slices.SortedFunc(maps.Values(byLevel), func(a, b Band) int { return cmp.Compare(a.Level, b.Level) })
	t := trend{bands: bands}
	for _, b := range bands {
		t.all.Requests, t.all.Rejected = t.all.Requests+b.Requests, t.all.Rejected+b.Rejected
	}
	var below, sum, variance float64
	n, k := float64(t.all.Requests), float64(t.all.Rejected)
	for _, b := range bands {
		rank := (below+float64(b.Requests)/2)/n - 0.5
		below += float64(b.Requests)
		sum += rank * float64(b.Rejected)
		variance += rank * rank * float64(b.Requests) / n
	}
	if spread := variance * k * (n - k) / n; spread > 0 {
		t.z = sum / math.Sqrt(spread)
	}
	return t
}

// level is that which a share of what is counted did not exceed.
func (t trend) level(share float64, count func(Band) int) float64 {
	left := share * float64(count(t.all))
	for _, b := range t.bands {
		left -= float64(count(b))
		if count(b) > 0 && left <= 0 {
			return b.Level
		}
	}
	return 0
}

func ofRequests(b Band) int { return b.Requests }
func ofFailures(b Band) int { return b.Rejected }

// split sums the bands under a level, and the rest.
func (t trend) split(level float64) (under, over Band) {
	for _, b := range t.bands {
		side := &over
		if b.Level < level {
			side = &under
		}
		side.Requests, side.Rejected = side.Requests+b.Requests, side.Rejected+b.Rejected
	}
	return under, over
}

// onset splits the bands where the failures begin.
func (t trend) onset() (level float64, under, over Band) {
	level = t.level(0.05, ofFailures)
	under, over = t.split(level)
	return level, under, over
}

func share(b Band) float64 { return float64(b.Rejected) / float64(max(b.Requests, 1)) }
