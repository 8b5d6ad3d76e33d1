package scheduler

import (
	"context"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/ticket"
)

// Bodies come through Redis only while they are few, which is when a worker could not pack them; see bodies.Inline.
const (
	mostInlineBytes   = 16 << 20 // between two saves
	mostInlineFlights = 128
)

// offerInline lets the pages of some tickets be reported with their bodies, if that would save requests to the
// store. The caller holds the core's lock.
func (s *saver) offerInline(orders plan.Orders) {
	if !s.remote || s.planner.Flying() > mostInlineFlights {
		return
	}
	gathered := 0
	for j := range s.live {
		gathered += j.pack.Size()
	}
	for _, tickets := range orders.Tickets {
		for i := range tickets {
			tickets[i].Inline = gathered < mostInlineBytes
		}
	}
}

// gather moves the bodies that came in reports to their jobs' packs. The caller holds the core's lock.
func (s *saver) gather(reports []ticket.Report) {
	for i := range reports {
		r, pack := &reports[i], &bodies.Pack{} // if its job has gone, so does the body
		if j := s.jobs[r.Token.Job]; j != nil && j.live != nil {
			pack = &j.pack
		}
		r.Answer.Body = pack.Take(r.Answer.Body)
	}
}

// writePacks stores the packs that a job's unsaved events name. The caller holds the saver's lock.
func (j *job) writePacks(ctx context.Context, to store.Store, name string) error {
	for len(j.unsavedPacks) > 0 {
		if err := j.unsavedPacks[0].Write(ctx, to, name); err != nil {
			return err
		}
		j.unsavedPacks = j.unsavedPacks[1:]
	}
	j.unsavedPacks = nil
	return nil
}
