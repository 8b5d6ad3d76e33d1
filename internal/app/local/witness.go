package local

import (
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/wire/observer"
)

// A witness gathers the past of a fleet's sources. Half of its room is for those that change, however
// many others come first. The scheduler's lock guards it.
type witness struct {
	config *config.Config
	pasts  map[string]*notes.Past
}

func (w *witness) Attempted(a observer.Attempted) {
	for _, r := range a.Requests {
		if p := w.pastOf(r.Source, notes.MaxPasts/2); p != nil && p.Limits == nil {
			p.Limits = new(w.config.Policy(r.Source).Limits())
		}
	}
}

func (*witness) Ended(observer.Ended) {}

func (w *witness) Changed(c journal.Change) {
	if p := w.pastOf(c.Source, notes.MaxPasts); p != nil {
		if p.Add(c); c.Kind != journal.ChangeOperator {
			p.Limits = new(w.config.Policy(c.Source).Limits())
		}
	}
}

// pastOf returns nil for a new source, once there are so many.
func (w *witness) pastOf(source string, most int) *notes.Past {
	if w.pasts[source] == nil && len(w.pasts) < most {
		w.pasts[source] = &notes.Past{Source: source}
	}
	return w.pasts[source]
}

// testify is for when the scheduler has stopped.
func (w *witness) testify(now time.Time) (pasts []notes.Past) {
	for _, p := range w.pasts {
		p.At = now
		pasts = append(pasts, *p)
	}
	return pasts
}
