package plan_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

func (s *sim) progress(j *simJob) (job status.Job) {
	s.planner.Progress(s.now, j.Job, &job)
	return job
}

func TestASiteThatIsDownFromTheStartIsAnIncidentWithNoForecast(t *testing.T) {
	for name, report := range map[string]ticket.Report{"503": answer(http.StatusServiceUnavailable), "no connection": refusedConnection()} {
		s := newSim(t, "", func(request) ticket.Report { return report })
		j := s.submit(pages("a.test/", 200)...)
		s.run(10 * time.Second)
		s.wantTroubles(status.RobotsUnavailable)
		trouble, job := s.planner.Troubles(s.now)[0], s.progress(j)
		if !strings.HasSuffix(trouble.Reason, report.Verdict.Reason) || trouble.Queued != 200 || job.Forecast != 0 || job.AtLeast == 0 {
			t.Errorf("%s: got %+v and %+v", name, trouble, job)
		}
	}
}

func TestAnIncidentIsTheSameAfterARestart(t *testing.T) {
	for _, report := range []ticket.Report{
		answer(http.StatusTooManyRequests, "Retry-After", "3600"), answer(http.StatusBadGateway), answer(http.StatusForbidden),
	} {
		served := 0
		s := newSim(t, "defaults: {robots: ignore, breaker: {cooldown: 5m}}", func(request) ticket.Report {
			served++
			if served <= 10 {
				return answer(http.StatusOK)
			}
			return report
		})
		j := s.submit(pages("a.test/", 100)...)
		s.run(time.Minute)
		before := s.planner.Troubles(s.now)[0]
		s.restart()
		s.run(10 * time.Second)
		after, wait := s.planner.Troubles(s.now)[0], s.progress(j).Waits[0]
		if after.Reason != before.Reason || after.Sample.ID != before.Sample.ID || after.Sample.Status != report.Answer.Status || wait.Sample.URL != before.Sample.URL {
			t.Errorf("it was %+v, and is %+v with the wait %+v", before, after, wait)
		}
		if after.Since.IsZero() || !after.Since.Equal(before.Since) {
			t.Errorf("%s began at %v, and after a restart at %v", before.Kind, before.Since, after.Since)
		}
	}
}

func TestAPausedSourcesVolumeIsKeptAtTheEndOfATerm(t *testing.T) {
	s := newSim(t, "defaults: {robots: ignore}", func(request) ticket.Report { return answer(http.StatusTooManyRequests, "Retry-After", "3600") })
	s.submit(pages("a.test/", 3)...)
	s.run(time.Second)
	for _, n := range s.planner.TakeNotes(s.now, true) {
		s.notes[n.Source] = n
	}
	s.restart()
	if source, _ := s.planner.Source(s.now, "a.test"); source.VolumeUsed != 1 {
		t.Errorf("one request was sent, and the volume is %d", source.VolumeUsed)
	}
}

func TestAWaitBehindARedirectIsTheJobs(t *testing.T) {
	served := 0
	s := newSim(t, "defaults: {rate: 50/s, robots: ignore}", func(r request) ticket.Report {
		if r.url.Host == "a.test" {
			return redirect(r, "http://cdn.test"+r.url.Path)
		}
		served++
		if served == 28 {
			return answer(http.StatusTooManyRequests, "Retry-After", "90")
		}
		return answer(http.StatusOK)
	})
	j := s.submit(pages("a.test/", 120)...)
	s.run(4 * time.Second)
	trouble, job := s.planner.Troubles(s.now)[0], s.progress(j)
	if trouble.Source != "cdn.test" || trouble.Queued != job.Deferred || len(trouble.Jobs) != 1 || job.Forecast < 86*time.Second || job.Waits[0].Target != "cdn.test" {
		t.Errorf("got %+v and %+v", trouble, job)
	}
	var paused, answered bool
	for _, e := range j.events {
		paused = paused || e.Change != nil && e.Change.Source == "cdn.test" && e.Change.Kind == journal.ChangePause
		answered = answered || e.Attempt != nil && e.Attempt.Target == "cdn.test" && e.Attempt.Status == http.StatusTooManyRequests
	}
	if !paused || !answered {
		t.Errorf("the journal has the pause: %v, and the attempt: %v", paused, answered)
	}
}

func TestAPausedSourceGivesNoForecast(t *testing.T) {
	s := newSim(t, "", site(healthy))
	j := s.submit(pages("a.test/", 200)...)
	s.run(5 * time.Second)
	s.planner.Command(s.now, "a.test", plan.Pause)
	s.run(5 * time.Second)
	if job := s.progress(j); job.Forecast != 0 || job.Waits[0].Code != status.PausedByOperator {
		t.Errorf("got %+v", job)
	}
}

func TestACircuitThatKeepsOpeningGivesNoForecast(t *testing.T) {
	s := newSim(t, "defaults: {robots: ignore, rate: 5/s}", func(r request) ticket.Report {
		if r.at.Second()%20 >= 12 {
			return answer(http.StatusBadGateway)
		}
		return answer(http.StatusOK)
	})
	j := s.submit(pages("a.test/", 1000)...)
	s.run(20 * time.Second)
	for range 120 {
		s.run(500 * time.Millisecond)
		if job := s.progress(j); job.Forecast != 0 || job.AtLeast == 0 {
			t.Fatalf("got %+v", job)
		}
	}
}

func TestAHostThatStallsGivesNoForecast(t *testing.T) {
	s := newSim(t, "defaults: {robots: ignore}", func(request) ticket.Report {
		report := noAnswer(classify.Transport, classify.CodeTimeout)
		report.Duration = 30 * time.Second
		return report
	})
	j := s.submit(pages("a.test/", 20)...)
	s.run(45 * time.Second)
	if job := s.progress(j); job.Forecast != 0 || job.AtLeast == 0 {
		t.Errorf("got %+v", job)
	}
}

func TestAGroupsWaitNamesTheGroup(t *testing.T) {
	s := newSim(t, `{defaults: {robots: ignore}, groups: {platform: {hosts: ["*.test"], rate: 1/s}}}`, func(request) ticket.Report {
		return answer(http.StatusTooManyRequests, "Retry-After", "3600")
	})
	j := s.submit(hosts("shop%d.test", 5, 10)...)
	for range 2 {
		s.run(10 * time.Second)
		s.wantTroubles(status.Throttled) // of the one source that was asked
		if waits := s.progress(j).Waits; len(waits) != 5 || waits[4].Cause() != "@platform" {
			t.Errorf("the waits are %+v", waits)
		}
		s.restart()
	}
}

func TestNoMoreAreInFlightThanConcurrencyAllows(t *testing.T) {
	s := newSim(t, "defaults: {rate: 150/s, concurrency: 8}", site(healthy))
	j := s.submit(pages("a.test/", 1000)...)
	most := 0
	for range 100 {
		s.run(30 * time.Millisecond)
		source, _ := s.planner.Source(s.now, "a.test")
		most = max(most, source.InFlight, s.progress(j).InFlight)
	}
	wantBetween(t, "requests in flight", most, 8, 8)
}
