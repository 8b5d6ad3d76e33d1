package ratelimit

import (
	"cmp"
	"math"
	"time"
)

// rounding is how far off a reset time may be: most are stated in whole seconds.
const rounding = time.Second

// longestSpread is the furthest reset that a quota is spread toward. One for a day or a month is an
// allowance to spend: spread, it would make a small job wait hours for no one's good.
const longestSpread = time.Hour + rounding

// quota spreads what a source says is left over the time until it is reset, if that is soon and
// there is more work than is left.
type quota struct {
	reset       time.Time // zero if none is advertised
	remaining   int       // before the requests in flight
	reserve     int
	allowance   int // what is left of the share that may be used until renewal
	renewal     time.Time
	rate        float64   // the advertised limit over its window, or 0
	sent, heard time.Time // of the answer that remaining comes from
}

// next returns the earliest turn after last that the quota allows.
func (q *quota) next(last time.Time, inFlight, waiting int) time.Time {
	left := min(q.remaining-q.reserve, q.allowance) - inFlight
	switch {
	case q.reset.IsZero():
		return time.Time{}
	case left > 0 && (q.reset.Sub(q.heard) > longestSpread || 0 < waiting && waiting <= left):
		return time.Time{}
	case left > 0:
		return last.Add(max(q.reset.Sub(last), 0) / time.Duration(min(left, 1<<30)+1))
	case last.Before(q.reset):
		return q.reset
	default:
		return last.Add(rounding) // one request has gone to see whether it was reset
	}
}

// observe takes in an answer. Answers that were in flight together may have been
// counted in any order, and so differ by up to the concurrency.
func (q *quota) observe(o Observation, concurrency int, share float64) {
	q.allowance--
	resetIn := cmp.Or(max(o.Quota.Reset, 0), o.Quota.Window)
	if resetIn <= 0 { // it advertises no quota, or none with a time
		q.remaining = max(q.remaining-1, 0)
		if o.Sent.After(q.reset) {
			*q = quota{}
		}
		return
	}
	reset := o.Received.Add(resetIn)
	rise := o.Quota.Remaining - q.remaining
	together := o.Sent.Before(q.heard)
	switch {
	case together && rise > 0 && rise < concurrency && reset.Before(q.reset.Add(rounding)):
		return // counted before the answer we have
	case o.Sent.Before(q.sent) && rise < -concurrency:
		return // from the window before
	case rise > 0 || o.Sent.After(q.reset) || reset.After(q.reset.Add(rounding+o.Received.Sub(o.Sent))):
		q.reset = reset
		q.keepReserve(o)
	case reset.Before(q.reset):
		q.reset = reset // each was rounded up, so the earliest is nearest the truth
	}
	q.allot(o, share)
	q.remaining, q.sent, q.heard = max(o.Quota.Remaining, 0), o.Sent, o.Received
	if o.Quota.Window > 0 {
		q.rate = float64(o.Quota.Limit) / o.Quota.Window.Seconds()
	}
}

// allot sets aside the share of a quota that may be used, once in each window. It is a share of what was
// left at the window's first answer, so a run that starts late in one takes no more than its part of the rest.
func (q *quota) allot(o Observation, share float64) {
	switch {
	case share == 1:
		q.allowance = math.MaxInt
	case o.Sent.After(q.renewal.Add(-rounding)) && q.reset.After(q.renewal.Add(rounding/2)):
		q.allowance, q.renewal = int(share*float64(o.Quota.Remaining+1))-1, q.reset
	}
}

// keepReserve leaves the last request of a brisk quota unspent. Its answer
// would state a wait, rounded up to a second, and that costs more than it gains.
func (q *quota) keepReserve(o Observation) {
	q.reserve = 0
	if o.Quota.Remaining > 1 && float64(o.Quota.Remaining) >= q.reset.Sub(o.Received).Seconds() {
		q.reserve = 1
	}
}
