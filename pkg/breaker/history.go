package breaker

import (
	"fmt"
	"math/bits"
)

// The ratio is judged on a long sample, and a stricter one on a short sample.
// Twenty alone are too few: by chance, half of them fail every few hundred
// requests on a source where a quarter of the pages are broken.
const (
	shortSample = 20
	longSample  = 64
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
	h.failed <<= 1
	h.count = min(h.count+1, longSample)
	if r.Failed {
		h.failed |= 1
		h.inARow++
	}
}

// exceeds reports whether the circuit should open, and why.
func (h *history) exceeds(s Settings) (reason string, ok bool) {
	if s.Failures > 0 && h.inARow >= h.tellingRun(s.Failures) {
		return fmt.Sprintf("%d requests in a row failed", h.inARow), true
	}
	if s.Ratio <= 0 {
		return "", false
	}
	if reason, ok = h.reaches((s.Ratio+1)/2, shortSample); ok {
		return reason, true
	}
	return h.reaches(s.Ratio, longSample)
}

func (h *history) reaches(ratio float64, sample int) (reason string, ok bool) {
	failed := bits.OnesCount64(h.failed << (longSample - sample))
	if h.count < sample || float64(failed) < ratio*float64(sample) {
		return "", false
	}
	return fmt.Sprintf("%d of the last %d requests failed", failed, sample), true
}

// tellingRun lengthens a run by the share of failures that came before it.
func (h *history) tellingRun(run int) int {
	earlier := h.count - h.inARow
	if earlier <= 0 {
		return run
	}
	return run + min(6*run*bits.OnesCount64(h.failed>>h.inARow)/earlier, 2*run)
}
