package breaker

import (
	"fmt"
	"math/bits"
)

// The ratio is judged on at least fewestResults first attempts and at most
// mostResults. Twenty alone are too few: by chance, half of them fail every
// few hundred requests on a source where a quarter of the pages are broken.
const (
	fewestResults = 20
	mostResults   = 40
)

// history holds the latest first attempts of a closed circuit.
type history struct {
	failed uint64 // a bit for each, the newest lowest
	count  int
	inARow int // failures since the last success of any attempt
}

func (h *history) add(r Result) {
	if !r.Failed {
		h.inARow = 0
	}
	if r.Retry {
		return
	}
	h.failed = h.failed << 1 & (1<<mostResults - 1)
	h.count = min(h.count+1, mostResults)
	if r.Failed {
		h.failed |= 1
		h.inARow++
	}
}

// exceeds reports whether the circuit should open, and why.
func (h *history) exceeds(s Settings) (reason string, ok bool) {
	if s.Failures > 0 && h.inARow >= s.Failures {
		return fmt.Sprintf("%d requests in a row failed", h.inARow), true
	}
	failed := bits.OnesCount64(h.failed)
	if s.Ratio > 0 && h.count >= fewestResults && float64(failed)/float64(h.count) >= s.Ratio {
		return fmt.Sprintf("%d of the last %d requests failed", failed, h.count), true
	}
	return "", false
}
