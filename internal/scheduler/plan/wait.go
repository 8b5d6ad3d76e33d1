package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
)

// wait says what keeps a source that is awake from sending, or returns nil if only its pace does.
func (p *Planner) wait(s *source) *status.Wait {
	w := cmp.Or(p.holdWait(s), p.limitWait(s), p.needWait(s))
	if w != nil {
		w.Source = s.name
	}
	return w
}

func (p *Planner) holdWait(s *source) *status.Wait {
	hold, until := s.hold(p.now)
	paused := clock.Later(s.pace.State(p.now).PausedUntil, s.gatePause)
	switch {
	case hold == dispatch.HoldOperator:
		return &status.Wait{Code: "paused_by_operator", Reason: "an operator paused the source; `heed source resume` ends that"}
	case paused.After(clock.Later(p.now, until)):
		return &status.Wait{Code: "paused", Reason: cmp.Or(s.pauseReason, "the server asked for a wait"), Until: paused}
	case hold == dispatch.HoldCircuit:
		reason := s.circuit.Reason()
		if last := s.health.failing.Reason; last != "" {
			reason += ": " + last
		}
		return &status.Wait{Code: string(hold), Reason: reason, Until: until}
	case hold == dispatch.HoldBlocked:
		return &status.Wait{Code: string(hold), Reason: s.access.block.Reason, Until: until}
	case hold == dispatch.HoldChecking:
		return &status.Wait{Code: string(hold), Reason: "one control request is to tell failing pages from a failing source", Until: until}
	}
	return nil
}

func (p *Planner) limitWait(s *source) *status.Wait {
	if hours := s.policy.Hours; hours != nil {
		if opens, _ := hours.Next(p.now); opens.After(p.now) {
			return &status.Wait{Code: "hours", Reason: "the source's hours are " + hours.String(), Until: opens}
		}
	}
	switch next := s.pace.Next(p.now); {
	case s.stop.Cause == ticket.OverVolume && s.stop.Until.After(p.now):
		return &status.Wait{Code: "volume", Reason: "the source's volume budget is spent", Until: s.stop.Until}
	case s.stop.Cause == ticket.OverTraffic && s.stop.Until.After(p.now):
		return &status.Wait{Code: "bandwidth", Reason: "the source's bandwidth is spent", Until: s.stop.Until}
	case next.Sub(p.now) > time.Minute:
		return &status.Wait{Code: "pace", Reason: "the source's pace or quota allows no request sooner", Until: next}
	}
	return nil
}

// needWait names something that a source's tasks need and lack.
func (p *Planner) needWait(s *source) *status.Wait {
	if len(s.flights) > 0 {
		return nil
	}
	if failed := s.login.failed; failed != nil {
		w := *failed
		return &w
	}
	if s.stop.Cause == ticket.Unfit {
		return &status.Wait{Code: "misconfigured", Reason: s.stop.Detail, Until: s.stop.Until}
	}
	if len(s.stranded) > 0 {
		return &status.Wait{Code: "no_healthy_route", Reason: "no healthy route is left" + p.routeTrouble(s), Until: s.strandedUntil}
	}
	for _, o := range s.origins {
		if o.trouble != "" && len(o.waiting) > 0 {
			return &status.Wait{Code: "robots_unavailable", Reason: o.name + "/robots.txt cannot be read: " + o.trouble, Until: o.retryAt}
		}
	}
	if s.front.len() > 0 && s.front.peek().browser && !slices.ContainsFunc(p.crew.workers, func(w *worker) bool { return w.Tabs > 0 }) {
		return &status.Wait{Code: "no_browser", Reason: "no worker has Chromium; install it, or set HEED_CHROMIUM to its path"}
	}
	if s.retries.len() > 0 && s.front.len()+s.errands.len()+s.backlog() == 0 {
		if due := s.budgetDue(p.now); due.After(clock.Later(p.now, s.retries.next())) {
			return &status.Wait{Code: "retry_budget", Reason: "the source's retry budget is spent", Until: due}
		}
		return &status.Wait{Code: "retry_wait", Reason: cmp.Or(s.retries.peek().last.reason, "an attempt failed"), Until: s.retries.next()}
	}
	if len(s.health.doubted) > 0 && !s.busy() {
		return &status.Wait{Code: "no_network", Reason: "no site can be reached from here: " + s.health.failing.Reason}
	}
	return nil
}

func (p *Planner) routeTrouble(s *source) string {
	for r, way := range s.paths {
		if reason := cmp.Or(r.reason, way.reason); reason != "" {
			return "; " + reason
		}
	}
	return ""
}

// laneWait is what keeps one job's tasks at a source waiting, or nil.
func (p *Planner) laneWait(l *lane) *status.Wait {
	s := l.source
	if s.controls == nil {
		return nil
	}
	w := p.wait(s)
	if c := l.contract; w == nil && c.broken() && c.until.After(p.now) {
		w = &status.Wait{Source: s.name, Code: journal.ChangeContract, Reason: c.reason(), Until: c.until}
	}
	if w == nil && s.away > 0 && len(s.flights) == 0 && (s.backedUp() || !s.busy()) {
		w = p.awayWait(l)
	}
	if w != nil {
		w.Tasks = l.open
	}
	return w
}

// awayWait is the wait of a source that a lane's tasks were redirected to.
func (p *Planner) awayWait(l *lane) *status.Wait {
	looked := 0
	for it := range l.job.items {
		if it.lane == l && it.at != it.home {
			w := p.wait(it.at)
			if w == nil || w.Code == journal.ChangeAuthFailed { // a visitor goes without the credential
				return nil
			}
			w.Source, w.Reason = l.source.name, "it redirects to "+it.at.name+": "+w.Reason
			return w
		}
		if looked++; looked == 100 {
			break
		}
	}
	return nil
}
