package alert

import (
	"sync"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/classify"
)

// recoveries is the observer.Observer that notices when the subject of an open incident works.
type recoveries struct {
	mu      sync.Mutex
	watched map[string]map[subject]time.Time // by source: when each last worked
}

// Attempted implements observer.Observer. A page that is plainly missing shows that its source is up
// and lets requests in, but nothing of its contract.
func (p *recoveries) Attempted(a observer.Attempted) {
	valid := a.Verdict.Class == classify.OK
	if valid || a.Verdict.Class == classify.Permanent && a.Status != 0 {
		p.record(a.Source, func(s subject) bool {
			return (s.Route == "" || s.Route == a.Route) && (valid || s.Kind != journal.ChangeContract)
		})
	}
}

// Ended implements observer.Observer.
func (*recoveries) Ended(observer.Ended) {}

// Changed implements observer.Observer, for what a probe has shown that was no task's attempt.
func (p *recoveries) Changed(c journal.Change) {
	p.record(c.Source, func(s subject) bool {
		return s.Kind == journal.ChangeCircuitOpen && c.Kind == journal.ChangeCircuitClosed ||
			s.Kind == journal.ChangeBlocked && c.Kind == journal.ChangeUnblocked
	})
}

func (p *recoveries) record(source string, shows func(subject) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.watched[source] {
		if shows(s) {
			p.watched[source][s] = time.Now()
		}
	}
}

func (p *recoveries) watch(s subject) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watched[s.Source] == nil {
		p.watched[s.Source] = map[subject]time.Time{}
	}
	p.watched[s.Source][s] = time.Time{}
}

func (p *recoveries) workedSince(s subject, at time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.watched[s.Source][s].Before(at)
}

func (p *recoveries) forget(s subject) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.watched[s.Source], s)
	if len(p.watched[s.Source]) == 0 {
		delete(p.watched, s.Source)
	}
}
