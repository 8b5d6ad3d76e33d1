package plan

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/health"
	"github.com/heed/heed/internal/scheduler/plan/origin"
	"github.com/heed/heed/internal/scheduler/plan/refusal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
	"github.com/heed/heed/pkg/tasks"
)

// A judge tells a source's parts of one answer, and carries out what they decide.
type judge struct {
	*flight
	report  *ticket.Report
	network *network
	sample  status.Sample // zero for a valid page
	// curable is set if the request was refused for something that a new credential or another route cures.
	curable bool
	shared  bool // it was throttled by a limit of one of its source's groups
}

func newJudge(f *flight, r *ticket.Report, n *network) *judge {
	j := &judge{flight: f, report: r, network: n}
	if r.Verdict.Class != classify.OK {
		j.sample = sampleOf(f.item, r, r.Answered())
	}
	return j
}

func sampleOf(it *item, r *ticket.Report, at time.Time) status.Sample {
	sample := status.Sample{
		At: at, URL: weburl.Redact(it.URL), Status: r.Answer.Status, Class: r.Verdict.Class, Reason: r.Verdict.Reason, Evidence: r.Answer.Body,
	}
	if it.isTask() {
		sample.Job, sample.ID, sample.TraceID = it.lane.job.name, it.ID, it.lane.job.traceID(it.ID)
	}
	return sample
}

// judgeWorker decides whether a failure is the worker's or the source's, and sets the verdict's scope.
func (j *judge) judgeWorker() {
	it, s, r := j.item, j.source, j.report
	if s.pace.stop.Cause == ticket.Unfit { // some worker can serve it after all
		s.pace.clearStop()
	}
	if r.Reached() {
		s.health.RecordAnswer(r.Sent)
		j.network.recordAnswer(s.name, it.url, r.Sent)
	}
	if j.worker == nil {
		return
	}
	ownFault := r.Verdict.Scope == classify.ScopeWorker
	r.Verdict.Scope = j.worker.record(s.now, r, it.noNetworkAt, s.health.AnsweredAt())
	if ownFault && r.Verdict.Scope == classify.ScopeWorker {
		it.noNetworkAt = s.now
	}
}

// judgePace lets the source's pace and volume learn from the request.
func (j *judge) judgePace() {
	s, r := j.source, j.report
	if r.Answer.Status == 0 && ticket.OurFault(r.Verdict) {
		j.cancelTurns()
		return
	}
	s.volume.count(r.Sent, 1+r.Background)
	s.standing = standingAfter(s.standing, j.item.kind, r)
	v, signal := r.Verdict, signalOf(r)
	if signal == ratelimit.Throttle {
		s.health.RecordThrottle(j.sample)
	}
	j.shared = s.membership.record(j.flight, r, signal)
	static := signal == ratelimit.Success && j.item.kind == ticket.Robots // which says little of the pages' latency
	if j.shared || static {
		signal = ratelimit.Neutral
	}
	paused := s.learnPace(r, ratelimit.Observation{
		Sent: r.Sent, Received: r.Answered(), Latency: r.Latency, Signal: signal, Wait: v.Wait, Quota: v.Quota,
	}, j.sample)
	if paused {
		j.item.leaveSample()
	}
}

// learnPace tells the source's pace of a request, and journals what that does. A pause that grows longer is
// explained by the request, and takes back the tickets that it would stop.
func (s *source) learnPace(r *ticket.Report, o ratelimit.Observation, sample status.Sample) (paused bool) {
	before := s.pace.State(s.now).PausedUntil
	s.pace.record(r, o)
	until := s.pace.State(s.now).PausedUntil
	if until.After(before) {
		s.pace.explainPause(r.Verdict.Reason, sample)
		s.revokeAll()
		if before.IsZero() || until.Sub(before) > time.Second {
			s.record(journal.ChangePause, r.Verdict.Reason, until)
		}
	}
	for _, c := range s.pace.Changes() {
		s.record(journal.ChangePace, c.Reason, time.Time{})
	}
	return until.After(before)
}

// judgeSource tells the source's health and its watch for blocks how a page or a probe ended.
func (j *judge) judgeSource() {
	it, s, r := j.item, j.source, j.report
	probe := s.prober.is(it)
	s.prober.clear(it)
	blameless := ticket.OurFault(r.Verdict) || r.Verdict.Code == tasks.CodeOutcomeUnknown
	if blameless || it.ended() || it.kind == ticket.Robots || it.kind == ticket.Login || it.kind == ticket.HealthCheck && !probe {
		return
	}
	j.judgeHealth(probe)
	it.pinned = nil
	result := refusal.Result{Verdict: r.Verdict, Route: j.route.Name(), Probe: probe, Page: it.kind != ticket.HealthCheck}
	switch {
	case r.Served():
		j.served(result)
	case ticket.Refused(r.Verdict):
		j.refused(result)
	case probe:
		j.inconclusive()
	}
}

func (j *judge) judgeHealth(probe bool) {
	it, s, r := j.item, j.source, j.report
	if r.Verdict.Class == classify.OK && it.kind == ticket.Page && it.canProbe() {
		switch s {
		case it.home:
			s.health.KnownGood = &health.Page{Task: tasks.Task{URL: it.URL, Header: it.Header, Location: it.Location}, URL: it.own, Browser: it.browser}
		case it.home.twin: // elsewhere, a redirect's target may be good only once
			s.health.KnownGood = &health.Page{Task: tasks.Task{URL: it.url.String(), Location: it.Location}, URL: it.url, Browser: it.browser}
		}
	}
	d := s.health.Record(s.now, health.Result{
		Report: r, Sample: j.sample, Generation: j.generation, Retry: it.retry, Probe: probe,
		Robots: it.kind == ticket.HealthCheck && it.own.Path == origin.RobotsPath,
	})
	if r.Served() {
		s.held.sourceIsUp(it.isTask())
	}
	switch {
	case d.Moved == nil:
	case d.Moved.To == breaker.Closed:
		s.record(journal.ChangeCircuitClosed, d.Moved.Reason, time.Time{})
	default:
		s.circuitOpened(d.Moved.Reason + ": " + s.health.Failure.Reason)
	}
	if d.Dead {
		j.giveUp()
	}
}

// circuitOpened has the source's tasks wait for the end of an outage.
func (s *source) circuitOpened(reason string) {
	s.held.sourceIsDown(s.now)
	s.revokeAll()
	s.record(journal.ChangeCircuitOpen, reason, s.health.Circuit.NextProbe())
}

// giveUp fails all the tasks of a source that has never answered a page, once it is sure that the network is up.
func (j *judge) giveUp() {
	s := j.source
	online := j.network.verify(s, s.health.FailingSince())
	if !online {
		return
	}
	reason := s.health.GiveUp(s.now, j.report.Verdict)
	for len(s.queues.retries) > 0 {
		s.queues.retries.pop().enqueue()
	}
	s.record(journal.ChangeUnreachable, reason, time.Time{})
}

func (j *judge) served(result refusal.Result) {
	it, s := j.item, j.source
	if it.at == it.home {
		s.login.Served(it.generation)
	}
	switch s.refusals.Served(result) {
	case refusal.ConfirmEarlier:
		s.held.confirmRefusedBefore(result.Route, j.report.Sent)
	case refusal.PassCheck:
		s.prober.passCheck()
	case refusal.Lift:
		s.prober.liftBlock("a probe was served")
	}
}

func (j *judge) refused(result refusal.Result) {
	it, s, v := j.item, j.source, result.Verdict
	s.refusals.Sample = s.health.Resample(s.refusals.Sample, j.sample)
	switch {
	case v.Class == classify.Auth:
		j.curable = it.home.login.renewFor(it, result.Probe)
	case result.Probe:
		s.login.PassedLogin()
	}
	if ticket.Forbidden(v.Code) {
		j.curable = s.login.renewAfterForbidden(it, result)
	}
	if j.curable {
		return
	}
	if s.routing.router.ShutHere(j.route) { // a straggler, or the route's own trial
		j.curable, it.session = true, nil
		return
	}

	result.Volume = s.volume.window.Count(s.now)
	switch d := s.refusals.Refused(s.now, s.policy, result); d.Action {
	case refusal.StartCheck:
		s.prober.startCheck(result.Route)
	case refusal.RenewCredential:
		j.curable = true
		s.login.checkRefused(v)
	case refusal.Reroute:
		j.curable = true
		s.revokeAll()
		s.routing.quarantine(j.route, s.refusals.Sample, d.Reason)
		s.held.retryRefused(result.Route)
	case refusal.Blocked:
		j.blocked(d)
	case refusal.StillBlocked:
		s.record(journal.ChangeBlocked, d.Reason, s.refusals.Block().NextProbe)
	}
}

// blocked stops the source, and learns what it can of how to avoid the next block.
func (j *judge) blocked(d refusal.Decision) {
	s := j.source
	block := s.refusals.Block()
	s.revokeAll()
	s.record(journal.ChangeBlocked, d.Reason, block.NextProbe)
	if !block.Cached {
		reason := s.volume.learn(s.now, d.Volume, d.Served)
		if reason != "" {
			s.record(journal.ChangeVolume, reason, s.volume.learned.Until)
		}
	}
	if s.policy.Refusal.Action == config.Slow {
		rate := s.pace.slowDown(s.now)
		s.record(journal.ChangePace, fmt.Sprintf("after the block it will go on at %.3g/s", rate), time.Time{})
	}
}

// inconclusive deals with a probe that was neither served nor refused. If a check's probe fails as the
// held tasks did, the source is down.
func (j *judge) inconclusive() {
	s, v := j.source, j.report.Verdict
	circuit := s.health.Circuit
	if s.refusals.Checking() && ticket.Failed(v) && len(s.held.failed) > 0 && circuit.State(s.now) == breaker.Closed {
		s.refusals.CancelCheck()
		circuit.Trip(s.now, "a URL that worked fails too")
		s.circuitOpened(circuit.Reason() + ": " + s.health.Failure.Reason)
		return
	}
	action := s.refusals.Inconclusive(s.now, s.policy, v)
	if action == refusal.DropKnownGood {
		s.health.KnownGood = nil
	}
}
