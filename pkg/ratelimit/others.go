package ratelimit

// CountOthers says that other clients, which share this one's limit, have sent n requests since the
// last call. They fill the pace's turns, so that it still rises, and count toward what the source is
// measured to accept. Without it, each of two clients would learn half of the limit.
func (p *Pace) CountOthers(n int) {
	p.cycle.accepted += max(n, 0)
	for range min(n, 4/turnWeight) { // by then the running means have forgotten all else
		p.turns.takenByOther(p.rate)
	}
}

// takenByOther counts a turn that took no time of its own: it lay within the gap between two of ours.
func (t *turns) takenByOther(rate float64) {
	t.offered += turnWeight * (1/rate - t.offered)
	t.taken -= turnWeight * t.taken
}
