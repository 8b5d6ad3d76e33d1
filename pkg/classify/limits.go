package classify

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
)

// retryHeaders are Retry-After and its relatives, with the unit of each.
var retryHeaders = []struct {
	key  string
	unit time.Duration
}{
	{"Retry-After", time.Second},
	{"X-Retry-After", time.Second},
	{"Retry-After-Ms", time.Millisecond},
	{"X-Ms-Retry-After-Ms", time.Millisecond},
}

// briefWait is the wait for a spent quota that is about to refill, or that a
// good page gives no time for.
const briefWait = time.Second

// longQuota is the span past which a quota is an allowance to spend, and not a pace to keep.
const longQuota = time.Hour + time.Second // a stated reset may be rounded up

// limits is what a response's headers say about when to ask again.
type limits struct {
	retryAfter     time.Duration // 0 if it is absent, past or unreadable
	retryAfterSent bool          // and is not 0, which Varnish puts on all errors of its own

	quota Quota // the tightest
	spent bool  // it has nothing left

	loneReset time.Duration // a reset that came with no count of what remains
}

func readLimits(r *Response) limits {
	var l limits
	c := clockOf(r)
	for _, h := range retryHeaders {
		if values := r.Header[h.key]; slices.ContainsFunc(values, notZero) {
			l.retryAfter, l.retryAfterSent = max(l.retryAfter, c.longest(values, h.unit)), true
		}
	}
	families := quotaFamilies(r.Header)
	if len(families) == 0 || cached(r.Header) {
		return l
	}
	for _, f := range families {
		for _, a := range f.allowances(c) {
			l.consider(a)
		}
	}
	return l
}

func notZero(value string) bool {
	n, ok := number(strings.TrimSpace(value))
	return !ok || n > 0
}

// consider keeps a if it is the tightest allowance so far.
func (l *limits) consider(a allowance) {
	if !a.counted {
		l.loneReset = max(l.loneReset, a.Reset)
		if a.Limit == 0 || a.Window == 0 {
			return
		}
		a.Remaining, a.Reset = a.Limit, 0 // a bare policy still gives a pace
	}
	spent := a.Remaining == 0
	if a.foreign && !spent {
		return
	}
	if spent && a.dated && a.Reset == 0 {
		a.Reset = briefWait // a reset rounded down to now, and not a whole window away
	}
	if !l.spent && !l.quota.Known() || tighter(a.Quota, l.quota) {
		l.quota, l.spent = a.Quota, spent
	}
}

// tighter orders quotas: a spent one first, the longest to refill first among
// those, and otherwise the one that allows the lowest pace. A long quota sets no
// pace, so beside a short one it counts only when it will run out first.
func tighter(a, b Quota) bool {
	switch {
	case a.Remaining == 0 && b.Remaining == 0 && a.span() != b.span():
		return a.span() > b.span()
	case (a.span() > longQuota) != (b.span() > longQuota) && a.Remaining != b.Remaining:
		return a.Remaining < b.Remaining
	case a.pace() != b.pace():
		return a.pace() < b.pace()
	case a.Remaining != b.Remaining:
		return a.Remaining < b.Remaining
	}
	return a.Limit > b.Limit
}

// span returns the longest that the quota can take to refill, or 0 if unknown.
func (q Quota) span() time.Duration { return cmp.Or(q.Reset, q.Window) }

func (q Quota) pace() float64 {
	switch {
	case q.Remaining == 0:
		return 0
	case q.span() == 0:
		return math.Inf(1)
	}
	return float64(q.Remaining) / q.span().Seconds()
}

// wait returns how long the headers ask to wait after an answer of this class.
// It is 0 for a throttle that names no time, which leaves that to the caller.
func (l limits) wait(status int, class Class) time.Duration {
	switch {
	case l.asksToWait(status, class):
		return l.retryAfter
	case l.spent && class == OK:
		return cmp.Or(l.quota.span(), l.loneReset, briefWait)
	case l.spent:
		return cmp.Or(l.quota.span(), l.loneReset)
	case class == Throttled:
		return l.loneReset
	}
	return 0
}

// hasRoom reports whether the server says that more requests are welcome.
func (l limits) hasRoom() bool { return l.quota.Known() && !l.spent }

// asksToWait reports whether Retry-After is meant for this answer. Some rate
// limiters put it on every response, to date their window, so it is passed
// over on a good page or a client error unless the quota is spent.
func (l limits) asksToWait(status int, class Class) bool {
	switch {
	case l.retryAfter == 0:
		return false
	case l.spent || class == Throttled || class == Server || status >= 500:
		return true
	}
	return status/100 != 2 && class != OK && !l.hasRoom()
}

// cached reports whether a cache served the response, in which case its quota
// headers describe some earlier request, and perhaps someone else's.
func cached(h http.Header) bool {
	if age, ok := number(strings.TrimSpace(first(h, "Age"))); ok && age > 0 {
		return true
	}
	if slices.ContainsFunc(parseItems(h["Cache-Status"]), item.hit) {
		return true
	}
	for _, key := range [...]string{"X-Cache", "X-Cache-Status", "Cf-Cache-Status"} {
		for _, value := range h[key] {
			for word := range strings.FieldsFuncSeq(strings.ToLower(value), notAlphanumeric) {
				if word == "hit" || word == "stale" || word == "updating" {
					return true
				}
			}
		}
	}
	return false
}
