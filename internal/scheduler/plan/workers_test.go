package plan_test

import (
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
)

func (s *sim) state(worker int, trouble dispatch.Trouble) {
	s.members[worker].Trouble = trouble
	s.planner.Hear(s.now, dispatch.News{Members: s.members})
}

func (s *sim) stall(j *simJob) *status.Wait {
	var now status.Job
	s.planner.Progress(s.now, j.Job, &now)
	return now.Stalled
}

func TestWorkerWithoutTheStoreStarvesNoSource(t *testing.T) {
	s := newSim(t, "defaults: {rate: 4/s, concurrency: 2, robots: ignore}", func(r request) ticket.Report {
		report := site(healthy)(r)
		if r.worker == "b" {
			report.Duration = time.Hour
		}
		return report
	})
	j := s.submit(pages("a.test/", 40)...)
	s.run(20 * time.Second)
	held, down := s.planner.Flying(), dispatch.Trouble{Code: status.StoreDown, Reason: "it hangs"}

	s.state(0, down)
	s.state(1, down)
	sent := len(s.sent)
	s.run(20 * time.Second)
	if why := s.stall(j); why == nil || why.Code != down.Code || why.Reason != down.Reason || len(s.sent) != sent {
		t.Fatalf("the stall is %+v, with %d more requests", why, len(s.sent)-sent)
	}

	s.state(0, dispatch.Trouble{})
	s.run(20 * time.Second)
	s.want(j, 40-held, 0, 0, held)
	workers := s.planner.Fleet(s.now).Workers
	if s.stall(j) != nil || workers[0].Wait != nil || workers[1].Wait == nil || workers[1].Wait.Code != down.Code {
		t.Errorf("the stall is %+v, and the workers are %+v", s.stall(j), workers)
	}
	wantBetween(t, "requests", len(s.sent), 40, 40)
}

func TestSlowStoreCostsASourceNoPace(t *testing.T) {
	for _, storing := range []time.Duration{0, 200 * time.Millisecond, 450 * time.Millisecond} {
		s := newSim(t, "defaults: {rate: 100/s, concurrency: 4, robots: ignore}", site(healthy))
		s.storing = storing
		s.submit(pages("a.test/", 3000)...)
		s.run(5 * time.Second)
		before := len(s.sent)
		s.run(10 * time.Second)
		wantBetween(t, "requests in 10 s, with a store that takes "+storing.String(), len(s.sent)-before, 970, 1001)
	}
}

func TestABurstStopsAtAWorkersRoom(t *testing.T) {
	s := newSim(t, "defaults: {rate: 1000/s, concurrency: 64, robots: ignore}", site(healthy))
	s.members[0].Slots, s.members[1].Slots = 1, 1
	s.state(0, dispatch.Trouble{})
	s.submit(pages("a.test/", 500)...)
	most := 0
	for range 100 {
		s.run(10 * time.Millisecond)
		most = max(most, s.planner.Flying())
	}
	wantBetween(t, "the most tickets out for two slots", most, 2, 8)
}
