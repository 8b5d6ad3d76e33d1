package local

import (
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/wire/observer"
)

// A recorder gathers the past of a fleet's sources. Half of its room is for those that change, however
// many others come first. The scheduler's lock guards it.
type recorder struct {
	config *config.Config
	pasts  map[string]*notes.Past
}

func (r *recorder) Attempted(a observer.Attempted) {
	for _, sent := range a.Requests {
		if p := r.pastOf(sent.Source, notes.MaxPasts/2); p != nil && p.Limits == nil {
			p.Limits = new(r.config.Policy(sent.Source).Limits())
		}
	}
}

func (*recorder) Ended(observer.Ended) {}

func (r *recorder) Changed(c journal.Change) {
	if p := r.pastOf(c.Source, notes.MaxPasts); p != nil {
		p.Add(c)
		if c.Kind != journal.ChangeOperator {
			p.Limits = new(r.config.Policy(c.Source).Limits())
		}
	}
}

// pastOf returns nil for a new source, once there are so many.
func (r *recorder) pastOf(source string, most int) *notes.Past {
	if r.pasts[source] == nil && len(r.pasts) < most {
		r.pasts[source] = &notes.Past{Source: source}
	}
	return r.pasts[source]
}

// recorded may be called once the scheduler has stopped.
func (r *recorder) recorded(now time.Time) (pasts []notes.Past) {
	for _, p := range r.pasts {
		p.At = now
		pasts = append(pasts, *p)
	}
	return pasts
}
