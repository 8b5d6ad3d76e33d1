package ratelimit

import "math"

// A replay passes requests, sorted and with a refusal among them, through each kind of limiter.
// A limiter fits if it was fuller at each refused request than at any that was accepted. Each incident
// rules out more of them, as in candidate elimination. All times are in seconds.
type replay struct {
	requests []request
	skew     float64 // by how much the gap between two requests may have changed on their way
}

type request struct {
	at      float64 // when it was sent, since the first
	refused bool
}

const (
	leastSkew = 0.0025 // on a quiet machine and network
	mostSkew  = 0.02   // with more, some limiter would fit whatever the source did

	rateStep = 0.9975 // from one rate of a bucket that is tried to the next
	phases   = 32     // starts of a fixed window that are tried
)

// windowLengths are those that people configure.
var windowLengths = []float64{1, 2, 3, 4, 5, 6, 10, 15, 20, 30, 60}

type kind int

const (
	unknown kind = iota
	spacing      // a least gap between requests: a bucket with no burst, such as nginx's limit_req
	tokenBucket
	slidingWindow
	fixedWindow
)

// A model is a limiter that a source may have.
type model struct {
	kind   kind
	limit  float64 // requests a second: the middle of the range that fits
	most   float64 // the top of that range
	length float64 // of a window
}

func (rp replay) fitSpacing() (m model, fits bool) {
	shortestAccepted, longestRefused, last := math.Inf(1), 0.0, math.Inf(-1)
	for _, r := range rp.requests {
		gap := r.at - last
		switch {
		case !r.refused:
			shortestAccepted, last = min(shortestAccepted, gap), r.at
		case !math.IsInf(gap, 1):
			longestRefused = max(longestRefused, gap)
		}
	}
	// Gaps that are hardly longer than the skew would fit whatever the source did.
	if longestRefused < 2*rp.skew || math.IsInf(shortestAccepted, 1) || longestRefused > shortestAccepted+rp.skew {
		return model{}, false
	}
	// With no burst to absorb it, the resting pace must leave room for uneven arrival. Any wider skew
	// is in longestRefused already.
	gap := max(shortestAccepted, longestRefused)
	return model{kind: spacing, limit: 1 / max(gap, restShare*(gap+leastSkew)), most: 1 / (longestRefused + leastSkew)}, true
}

// fitBucket tries the rates that a cut from the refused pace may reach.
func (rp replay) fitBucket(refusedPace float64) (m model, fits bool) {
	for rate := refusedPace; rate > deepestCut*refusedPace; rate *= rateStep {
		if rp.bucketFits(rate) {
			m.kind, m.most = tokenBucket, max(m.most, rate)
			m.limit = (m.most + rate) / 2
		}
	}
	return m, m.kind == tokenBucket
}

// bucketFits reports whether a bucket of some size fits at a rate. As in the generic cell rate
// algorithm, its level is the time that it needs to drain.
func (rp replay) bucketFits(rate float64) bool {
	highestAccepted, lowestRefused, drained := 0.0, math.Inf(1), math.Inf(-1)
	for _, r := range rp.requests {
		level := max(drained-r.at, 0)
		if r.refused {
			lowestRefused = min(lowestRefused, level)
		} else {
			highestAccepted, drained = max(highestAccepted, level), r.at+level+1/rate
		}
		if lowestRefused == 0 || lowestRefused+rp.skew < highestAccepted {
			return false
		}
	}
	return true
}

func (rp replay) fitSlidingWindow(length float64) (m model, fits bool) {
	size := rp.windowSize(rp.skew/2, func(at float64) float64 { return at - length })
	limit := float64(size) / length
	return model{kind: slidingWindow, limit: limit, most: limit, length: length}, size > 0
}

// fitFixedWindow tries windows of which one began between the last refusal and the request after it.
func (rp replay) fitFixedWindow(length float64) (m model, fits bool) {
	after := len(rp.requests)
	for !rp.requests[after-1].refused {
		after--
	}
	if after == len(rp.requests) {
		return model{}, false
	}
	from := rp.requests[after-1].at
	step := min(rp.requests[after].at-from, length) / phases
	var sum, fitting, most int
	for i := range phases {
		edge := from + (float64(i)+0.5)*step
		size := rp.windowSize(max(rp.skew, step)/2, func(at float64) float64 { return edge + length*math.Floor((at-edge)/length) })
		if size > 0 {
			sum, fitting, most = sum+size, fitting+1, max(most, size)
		}
	}
	if fitting == 0 {
		return model{}, false
	}
	return model{kind: fixedWindow, limit: float64(sum) / float64(fitting) / length, most: float64(most) / length, length: length}, true
}

// windowSize returns how many requests a window allows, or 0 if no number fits. It is given where the
// window of each moment starts, and by how much a time may be off either way.
func (rp replay) windowSize(tolerance float64, start func(at float64) float64) int {
	least, most := 0, math.MaxInt
	accepted := make([]float64, 0, len(rp.requests))
	surely, maybe := 0, 0 // the first of them that is in the window
	for _, r := range rp.requests {
		for surely < len(accepted) && accepted[surely] < start(r.at+tolerance)+tolerance {
			surely++
		}
		for maybe < len(accepted) && accepted[maybe] < start(r.at-tolerance)-tolerance {
			maybe++
		}
		if r.refused {
			most = min(most, len(accepted)-maybe)
		} else {
			accepted = append(accepted, r.at)
			least = max(least, len(accepted)-surely)
		}
		if least > most {
			return 0
		}
	}
	return least
}
