package ratelimit

const (
	strayShare  = 0.025 // of answers may be 503s or timeouts on any source
	mostNoise   = 0.6   // more failures than this are never put down to chance
	strainAlarm = 2.5   // failures beyond their allowance that make an incident
	noiseAlarm  = 5     // the same, on a source known to fail at random
	strayMemory = 1000  // answers for which a stray failure is remembered
	noiseMemory = 100   // failures for which a source is known to fail at random
)

// noise tells push-back from the failures a source has at any pace. It keeps a
// cumulative sum: each failure adds one and each other answer takes off the
// allowance, so only a run of failures well above that share raises the alarm.
type noise struct {
	allowance float64 // above 0 once cuts were shown not to help
	left      int     // answers until that must be shown again
	excess    float64
	stray     int // answers until the last failure that came to nothing is forgotten
}

// expect puts down to chance, for a while, up to twice the given share of failures.
func (n *noise) expect(share float64) {
	*n = noise{allowance: min(2*share/(1-share), mostNoise/(1-mostNoise)), left: int(noiseMemory / share)}
}

// pass counts an answer that was no push-back.
func (n *noise) pass() {
	n.stray = max(n.stray-1, 0)
	if n.excess > 0 {
		if n.excess = max(n.excess-max(n.allowance, strayShare), 0); n.excess == 0 {
			n.stray = strayMemory
		}
	}
	if n.left = max(n.left-1, 0); n.left == 0 {
		n.allowance = 0
	}
}

// explainsThrottle counts a throttle, and reports whether chance accounts for it.
func (n *noise) explainsThrottle() bool {
	n.excess++
	return n.allowance > 0 && n.excess < noiseAlarm
}

// explainsStrain is the same for a 503 or a timeout. One is enough when it
// meets a probe on a source that has no strays.
func (n *noise) explainsStrain(probing bool) bool {
	n.excess++
	switch {
	case n.allowance > 0:
		return n.excess < noiseAlarm*(1+n.allowance)
	case probing && n.stray == 0:
		return false
	default:
		return n.excess < strainAlarm
	}
}
