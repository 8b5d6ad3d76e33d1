package breaker

import (
	"fmt"
	"math"
	"math/bits"
)

// The ratio is judged on a long sample, and a stricter one on a short sample.
// Twenty alone are too few: by chance, half of them fail every few hundred
// requests on a source where a quarter of the pages are broken.
const (
	shortSample = 20
	longSample  = 64

	usualSample = 512 // about how many first attempts the usual share of failures is measured over
	chance      = 5   // standard deviations above that share, which chance does not reach
)

// history holds the latest first attempts of a closed circuit.
type history struct {
	failed uint64 // a bit for each, the newest lowest
	count  int
	inARow int // failures since the last success of any attempt

	// The share of failures among the attempts before those, as a moving average, and their number.
	usual float64
	older int
}

func (h *history) add(r Result) {
	if !r.Failed {
		h.inARow = 0
	}
	if r.Retry {
		return
	}
	if h.count == longSample {
		h.older = min(h.older+1, usualSample)
		h.usual += (float64(h.failed>>(longSample-1)) - h.usual) / float64(h.older)
		if h.failed == 0 && h.usual < 0.01 {
			h.usual = 0 // so that a healthy source's history stands still, and need not be stored again
		}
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
	if reason, ok = h.reaches((s.Ratio+1)/2, s.Ratio, shortSample); ok {
		return reason, true
	}
	return h.reaches(s.Ratio, s.Ratio, longSample)
}

func (h *history) reaches(ratio, limit float64, sample int) (reason string, ok bool) {
	failed := bits.OnesCount64(h.failed << (longSample - sample))
	if h.count < sample || float64(failed) < ratio*float64(sample) || h.usuallyFails(failed, sample, limit) {
		return "", false
	}
	return fmt.Sprintf("%d of the last %d requests failed", failed, sample), true
}

// usuallyFails reports whether a source that is usually under the limit gives so many failures by
// chance, going by the binomial distribution. A sample in which all failed is never put down to chance.
func (h *history) usuallyFails(failed, sample int, limit float64) bool {
	mean := h.usual * float64(sample)
	return h.usual < limit && failed < sample && float64(failed) < mean+chance*math.Sqrt(mean*(1-h.usual))
}

// tellingRun lengthens a run by the share of failures that came before it.
func (h *history) tellingRun(run int) int {
	earlier := h.count - h.inARow
	if earlier <= 0 {
		return run
	}
	share := max(float64(bits.OnesCount64(h.failed>>h.inARow))/float64(earlier), h.usual)
	return run + min(int(6*float64(run)*share), 2*run)
}
