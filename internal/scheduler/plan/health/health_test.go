package health_test

import (
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/health"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

var (
	noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	ok   = classify.Verdict{Class: classify.OK}
	down = classify.Verdict{Class: classify.Transport, Scope: classify.ScopeSource, Code: classify.CodeConnect, Reason: "connection refused"}
)

func newHealth(answered bool) *health.Health {
	return new(health.New(breaker.New(breaker.Settings{Failures: 5, Cooldown: time.Second, MaxCooldown: time.Minute}), answered))
}

func record(h *health.Health, at time.Time, v classify.Verdict, probe bool) health.Decision {
	r := &ticket.Report{Sent: at, Verdict: v}
	if v.Class != classify.Transport {
		r.Answer = journal.Answer{Status: 200}
	}
	return h.Record(at, health.Result{Report: r, Sample: status.Sample{At: at, Reason: v.Reason}, Generation: h.Circuit.Generation(), Probe: probe})
}

func fail(t *testing.T, h *health.Health) {
	t.Helper()
	for range 100 {
		if d := record(h, noon, down, false); d.Moved != nil {
			return
		}
	}
	t.Fatal("the circuit never opened")
}

func TestOnlyAHostThatNeverAnsweredIsGivenUp(t *testing.T) {
	for _, answered := range []bool{false, true} {
		h := newHealth(answered)
		fail(t, h)
		for probe := 1; probe <= health.ProbesToGiveUp; probe++ {
			d := record(h, h.Circuit.NextProbe(), down, true)
			if want := !answered && probe == health.ProbesToGiveUp; d.Dead != want {
				t.Errorf("answered %v, probe %d: dead is %v", answered, probe, d.Dead)
			}
		}
	}
}

func TestAHostIsGivenUpForAWhile(t *testing.T) {
	h := newHealth(false)
	fail(t, h)
	h.GiveUp(noon, down)
	if v, dead := h.Dead(noon.Add(health.GivenUpFor)); !dead || v.Code != down.Code || h.Circuit.State(noon) != breaker.Closed {
		t.Errorf("dead is %v with %+v, and the circuit %s", dead, v, h.Circuit.State(noon))
	}
	if _, dead := h.Dead(noon.Add(health.GivenUpFor + time.Second)); dead {
		t.Error("it is dead for ever")
	}
	h.Revive()
	if _, dead := h.Dead(noon); dead {
		t.Error("it is dead after Revive")
	}
}

func TestAFailureMayBeAnOutageUntilAPageIsServed(t *testing.T) {
	h, exhausted := newHealth(true), tasks.Decision{Outcome: tasks.Failed, Exhausted: true}
	record(h, noon, down, false)
	if !h.MayBeOutage(noon, down, exhausted) {
		t.Error("the page is blamed with nothing served since")
	}
	record(h, noon.Add(time.Second), ok, false)
	if h.MayBeOutage(noon, down, exhausted) || !h.FailingSince().IsZero() {
		t.Error("the source is still in doubt after it served a page")
	}
}

func TestAThrottleIsTroubleOnlyWhenItLasts(t *testing.T) {
	h := newHealth(true)
	h.RecordThrottle(status.Sample{At: noon, Reason: "429"})
	if got := h.Troubles(noon, noon.Add(5*time.Second), false); len(got) != 0 {
		t.Errorf("a short pause is trouble: %+v", got)
	}
	if got := h.Troubles(noon, noon.Add(time.Hour), false); len(got) != 1 || got[0].Kind != "throttled" {
		t.Errorf("an hour's pause gives %+v", got)
	}
	record(h, noon.Add(time.Second), ok, false)
	if h.Throttling() {
		t.Error("it is throttling after it served a page")
	}
}

func TestAProbeDoesNotReplaceATasksSample(t *testing.T) {
	task, probe := status.Sample{At: noon, Job: "shop"}, status.Sample{At: noon.Add(time.Minute)}
	if got := newHealth(true).Resample(task, probe); got.Job != "shop" || !got.At.Equal(probe.At) {
		t.Errorf("got %+v", got)
	}
}
