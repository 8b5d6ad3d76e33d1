package plan

import (
	"cmp"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
)

// sourceWait says what keeps an active source from sending, or returns nil if only its pace does.
func sourceWait(s *source, ws *workers) *status.Wait {
	w := cmp.Or(holdWait(s), limitWait(s), groupWait(s), needWait(s, ws))
	if w != nil {
		w.Source = s.name
	}
	return w
}

func holdWait(s *source) *status.Wait {
	hold, until := s.hold()
	paused := s.pace.pausedUntil(s.now)
	switch {
	case hold == dispatch.HoldOperator && s.group != nil:
		return &status.Wait{Code: status.PausedByOperator, Reason: "an operator paused the group"}
	case hold == dispatch.HoldOperator:
		return &status.Wait{Code: status.PausedByOperator, Reason: "an operator paused the source"}
	case paused.After(clock.Later(s.now, until)):
		return &status.Wait{Code: "paused", Reason: cmp.Or(s.pace.pauseReason, "the server asked for a wait"), Until: paused, Sample: s.pace.pauseSample}
	case hold == dispatch.HoldCircuit:
		return &status.Wait{Code: string(hold), Reason: s.health.Outage(), Until: until, Sample: s.health.Failure}
	case hold == dispatch.HoldBlocked:
		return &status.Wait{Code: string(hold), Reason: s.refusals.Block().Reason, Until: until, Sample: s.refusals.Sample}
	case hold == dispatch.HoldChecking:
		return &status.Wait{Code: string(hold), Reason: "one probe will show whether only some pages fail, or the whole source", Until: until}
	}
	return nil
}

func limitWait(s *source) *status.Wait {
	if hours := s.policy.Hours; hours != nil {
		if opens, _ := hours.Next(s.now); opens.After(s.now) {
			return &status.Wait{Code: "hours", Reason: "the source's hours are " + hours.String(), Until: opens}
		}
	}
	switch stop, next := s.pace.stop, s.pace.Next(s.now); {
	case stop.Cause == ticket.OverVolume && stop.Until.After(s.now):
		return &status.Wait{Code: "volume", Reason: "the source's volume cap is reached", Until: stop.Until}
	case stop.Cause == ticket.OverTraffic && stop.Until.After(s.now):
		return &status.Wait{Code: "bandwidth", Reason: "the source's bandwidth is spent", Until: stop.Until}
	case next.Sub(s.now) > time.Minute:
		return &status.Wait{Code: "pace", Reason: "the source's pace or quota allows no request sooner", Until: next}
	}
	return nil
}

// groupWait is the wait of one of a source's groups.
func groupWait(s *source) *status.Wait {
	for _, g := range s.membership.groups {
		if w := cmp.Or(holdWait(g.source), limitWait(g.source)); w != nil {
			w.Group, w.Reason = g.source.name, "its group "+g.source.name+" waits: "+w.Reason
			return w
		}
	}
	return nil
}

// needWait names something that a source's tasks need and lack.
func needWait(s *source, ws *workers) *status.Wait {
	if len(s.flights) > 0 {
		return nil
	}
	if failure := s.login.Failure(); failure != nil {
		return new(*failure)
	}
	if stop := s.pace.stop; stop.Cause == ticket.Unfit {
		return &status.Wait{Code: "misconfigured", Reason: stop.Detail, Until: stop.Until}
	}
	if len(s.routing.waiting) > 0 {
		return s.routing.router.Wait(s.routing.retryAt)
	}
	if o := find(s.origins, (*originState).holdsUp); o != nil {
		return o.Wait()
	}
	q := &s.queues
	if q.pages.len() > 0 && q.pages.peek().browser && !ws.haveBrowser() {
		return &status.Wait{Code: "no_browser", Reason: "no worker has Chromium; install it, or set HEED_CHROMIUM to its path"}
	}
	if len(q.retries) > 0 && q.pages.len()+q.errands.len()+s.backlog() == 0 {
		if due := s.pace.retryDue(s.now); due.After(clock.Later(s.now, q.retries.next())) {
			return budgetWait(due)
		}
		return &status.Wait{Code: "retry_wait", Reason: cmp.Or(q.retries.peek().last.reason, "an attempt failed"), Until: q.retries.next()}
	}
	if len(s.held.failed) > 0 && !s.busy() {
		return &status.Wait{Code: "no_network", Reason: "no site can be reached from here: " + s.health.Failure.Reason}
	}
	return nil
}

func budgetWait(until time.Time) *status.Wait {
	return &status.Wait{Code: "retry_budget", Reason: "the source's retry budget is spent", Until: until}
}

// laneWait is what keeps one job's tasks at a source waiting, or nil.
func laneWait(l *lane, ws *workers) *status.Wait {
	s := l.source
	w := sourceWait(s, ws)
	if c := l.stoppedBy(); w == nil && c != nil {
		w = &status.Wait{Source: s.name, Code: journal.ChangeContract, Reason: c.reason(), Until: c.until, Sample: c.sample}
	}
	if w == nil && s.away > 0 && len(s.flights) == 0 && (s.backedUp() || !s.busy()) {
		w = awayWait(l, ws)
	}
	if w != nil && w.Code == "retry_wait" && s.away > 0 { // its few retries are not what holds up the rest
		w = cmp.Or(awayWait(l, ws), w)
	}
	if w != nil {
		w.Tasks = l.tasks.Open()
	}
	return w
}

// awayWait is the wait of a source that a lane's tasks were redirected to.
func awayWait(l *lane, ws *workers) *status.Wait {
	looked := 0
	for it := range l.job.items {
		if it.lane == l && it.at != it.home {
			w := sourceWait(it.at, ws)
			if w == nil || w.Code == journal.ChangeAuthFailed { // a visitor goes without the credential
				return nil
			}
			w.Source, w.Target, w.Reason = l.source.name, it.at.name, "it redirects to "+it.at.name+": "+w.Reason
			return w
		}
		looked++
		if looked == 100 {
			break
		}
	}
	return nil
}
