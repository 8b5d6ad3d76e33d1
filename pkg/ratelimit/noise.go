package ratelimit

const (
	strayShare    = 0.025 // of answers may be 503s or timeouts on any source
	rareShare     = 0.015 // the most that is put down to chance on little evidence
	mostNoise     = 0.6   // more failures than this are never put down to chance
	overloadAlarm = 2.5   // failures beyond their allowance that make an incident
	noiseAlarm    = 5     // the same, on a source known to fail at random
	trialAlarm    = 3.5   // the same, while that is only supposed
	trialLength   = 300   // answers for which a trial lasts
	strayMemory   = 1000  // answers for which a stray failure is remembered
	noiseSample   = 200   // expected failures after which their share is measured again
)

// noise tells push-back from the failures a source has at any pace. It is a
// one-sided CUSUM detector: each failure adds one to the excess and each other
// answer takes off the allowance, down to zero, so only a run of failures well
// above the usual share reaches the alarm.
type noise struct {
	share          float64 // of requests that fail by chance: above 0 once cuts were shown not to help
	passed, failed int     // since that was measured
	excess         float64
	stray          int // answers until the last failure that came to nothing is forgotten

	onTrial      int // answers until a share that was supposed on little evidence is taken as known
	failedTrials int // trials that have failed; each doubles the evidence that the next one needs
}

// allowance is the failures put down to chance for each other answer: twice the usual.
func (n *noise) allowance() float64 {
	return min(2*n.share/(1-n.share), mostNoise/(1-mostNoise))
}

// pass counts an answer that was no push-back. The share is only ever measured
// downwards here, since failures at full pace may be the load's doing.
func (n *noise) pass() {
	n.stray, n.onTrial = max(n.stray-1, 0), max(n.onTrial-1, 0)
	if n.excess > 0 {
		n.excess = max(n.excess-max(n.allowance(), strayShare), 0)
		if n.excess == 0 {
			n.stray = strayMemory
		}
	}
	n.passed++
	if answers := float64(n.passed + n.failed); answers*n.share >= noiseSample {
		n.share, n.passed, n.failed = min(n.share, float64(n.failed)/answers), 0, 0
	}
}

// fail counts a throttle, a 503 or a timeout.
func (n *noise) fail() {
	n.failed++
	n.excess++
}

// quiet reports whether the source rarely fails, by chance, and has done so no more than usual of late.
func (n *noise) quiet() bool {
	return n.share > 0 && n.share <= rareShare && n.failedTrials == 0 && n.excess < overloadAlarm
}

// explainsThrottle reports whether chance accounts for the throttle just counted.
func (n *noise) explainsThrottle() bool {
	if n.onTrial > 0 {
		return n.excess < trialAlarm
	}
	return n.share > 0 && n.excess < noiseAlarm
}

// explainsOverload is the same for a 503 or a timeout. One is enough when it
// meets a probe, or tests a model, on a source that has no strays.
func (n *noise) explainsOverload(probing bool) bool {
	switch {
	case n.share > 0:
		return n.excess < noiseAlarm*(1+n.allowance())
	case probing && n.stray == 0:
		return false
	default:
		return n.excess < overloadAlarm
	}
}
