package history

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	// The journal has attempts in the order of their answers, and a refusal comes back sooner than a
	// page. This many are held back, to be put in the order of sending.
	heldBack = 64
	// A request's pace is that of the few before it.
	paceOver, paceAtLeast = 16, 4
	pacesPerDoubling      = 16
	mostInFlight          = 256
)

type answer uint8

const (
	silent answer = iota // it says nothing of how the source takes the load
	served
	rejected   // throttled or refused
	overloaded // a bare 503 or a timeout
)

type request struct {
	at, end time.Time
	wait    time.Duration
	answer  answer
	retry   bool

	pace     float64
	inFlight int // requests in flight, with this one
}

// A meter works out the pace and concurrency at which each request was sent.
type meter struct {
	held                []request
	sent, ends          []time.Time
	refusals, overloads Load
}

// Loads sets against the load, first, the source's throttles and refusals, and second, its bare
// 503s and timeouts.
func (s *Source) Loads() (refusals, overloads Load) {
	m := s.meter
	m.sent, m.ends, m.refusals, m.overloads = slices.Clone(m.sent), slices.Clone(m.ends), m.refusals.clone(), m.overloads.clone()
	for _, r := range m.held {
		m.measure(r)
	}
	return m.refusals, m.overloads
}

func (m *meter) add(a attempt) {
	r := request{at: a.At, end: a.At.Add(a.Duration), wait: a.Verdict.Wait, retry: a.retry()}
	switch v := a.Verdict; {
	case a.At.IsZero(), v.Class == classify.Route, v.Scope == classify.ScopeWorker:
		return
	case v.Code == ticket.CodeGateShut: // heed held it back; the source said nothing
	case v.Class == classify.Throttled, a.refused():
		r.answer = rejected
	case a.Status == http.StatusServiceUnavailable, v.Code == classify.CodeTimeout:
		r.answer = overloaded
	case a.Status != 0 && v.Class != classify.Server && v.Class != classify.Auth:
		r.answer = served
	}
	i := len(m.held)
	for i > 0 && m.held[i-1].at.After(r.at) {
		i--
	}
	m.held = slices.Insert(m.held, i, r)
	if len(m.held) > heldBack {
		m.measure(m.held[0])
		m.held = m.held[1:]
	}
}

func (m *meter) measure(r request) {
	if n := len(m.sent); n > 0 && r.at.Before(m.sent[n-1]) { // it took too long to be put in its place
		r.at = m.sent[n-1]
	}
	if n := len(m.sent); n >= paceAtLeast {
		pace := float64(n) / max(r.at.Sub(m.sent[0]), time.Microsecond).Seconds()
		r.pace = math.Exp2(math.Round(pacesPerDoubling*math.Log2(pace)) / pacesPerDoubling)
	}
	m.sent = append(m.sent[max(0, len(m.sent)-paceOver+1):], r.at)

	m.ends = slices.DeleteFunc(m.ends, func(end time.Time) bool { return !end.After(r.at) })
	r.inFlight = len(m.ends) + 1
	if r.inFlight < mostInFlight {
		m.ends = append(m.ends, r.end)
	}
	switch r.answer {
	case served:
		m.refusals.add(r, false)
		m.overloads.add(r, false)
	case rejected:
		m.refusals.add(r, true)
	case overloaded:
		m.overloads.add(r, true)
	}
}
