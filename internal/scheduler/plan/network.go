package plan

import (
	"net/url"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const (
	witnessesKept = 3
	witnessEvery  = 5 * time.Second
	faultsInRow   = 3 // of a worker's own, before it stands back
)

// network tells the fleet's own loss of the network from a site's.
type network struct {
	answeredAt time.Time  // when the latest request that any site answered was sent
	witnesses  []*witness // the sources that answered last
	askedAt    time.Time
	next       int
}

type witness struct {
	source string
	url    *url.URL
	errand *item
}

// judgeWorker blames the worker for a failure that other workers do not have, by changing the
// verdict's scope, and has it stand back until it works again.
func (p *Planner) judgeWorker(f *flight, r *ticket.Report) {
	it, s, w, v := f.item, f.source, f.worker, &r.Verdict
	reached := r.Answer.Status != 0 && v.Class != classify.Route
	if reached {
		s.health.answered, s.health.answeredAt = true, clock.Later(s.health.answeredAt, r.Sent)
		p.network.saw(s.name, it.url, r.Sent)
	}
	if w == nil {
		return
	}
	w.reported(p.now)
	switch {
	case v.Code == classify.CodeNoNetwork && !it.noNetworkAt.IsZero() && w.answeredAt.After(it.noNetworkAt):
		v.Scope = classify.ScopeSource // this worker does reach other sites
	case v.Scope == classify.ScopeWorker:
		it.noNetworkAt = p.now
		if w.faults++; w.faults >= faultsInRow {
			w.standBack(p.now, v.Code, v.Reason)
		}
	case reached:
		w.works(p.now)
	case v.Unreachable() && !w.failingSince.IsZero() && s.health.answeredAt.After(w.failingSince):
		v.Scope = classify.ScopeWorker
		w.standBack(p.now, v.Code, "it cannot reach sites that other workers can: "+v.Reason)
	case v.Unreachable():
		w.failingSince = clock.Sooner(w.failingSince, r.Sent)
	}
}

func (n *network) saw(source string, u *url.URL, sent time.Time) {
	n.answeredAt = clock.Later(n.answeredAt, sent)
	if !slices.ContainsFunc(n.witnesses, func(w *witness) bool { return w.source == source }) {
		n.witnesses = append(n.witnesses[max(0, len(n.witnesses)-witnessesKept+1):], &witness{source: source, url: u})
	}
}

// online reports whether the network is known to have worked since a request to s failed. If that
// is in doubt, it asks a source that answered before, and the caller should come back.
func (p *Planner) online(s *source, since time.Time) bool {
	n := &p.network
	if n.answeredAt.After(since) {
		return true
	}
	witnesses := slices.DeleteFunc(slices.Clone(n.witnesses), func(w *witness) bool {
		other := p.sourceOf(w.url)
		hold, _ := other.hold(p.now)
		silenced := hold != "" && hold != dispatch.HoldCircuit || other.pace.Next(p.now).Sub(p.now) > time.Minute
		return other == s || silenced
	})
	if len(witnesses) == 0 {
		return true // there is no way to tell
	}
	n.next++
	if w := witnesses[n.next%len(witnesses)]; p.now.Sub(n.askedAt) >= witnessEvery && (w.errand == nil || w.errand.ended) {
		u := robotsURL(w.url)
		n.askedAt, w.errand = p.now, p.errand(ticket.Control, p.sourceOf(w.url), tasks.Task{URL: u.String()}, u, nil)
		w.errand.anonymous = true
		p.enqueue(w.errand)
	}
	return false
}
