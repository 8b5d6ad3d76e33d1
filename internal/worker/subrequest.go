package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/web/browser"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	// pausePatience is the longest pause that a page sits out in its tab.
	pausePatience = 15 * time.Second
	// turnPatience is how long one of its requests waits in all, however slow the source's pace.
	turnPatience = 10 * time.Minute
)

// acquireFor waits until one of a page's requests must be sent, and returns what frees its slot. A host
// that is neither of the page's source nor of one that the config names has no gate.
func (l *loading) acquireFor(ctx context.Context, x *exchange) (leave func(), err error) {
	source := x.ticket.Source
	if !l.own(source) && !x.config.Named(source) {
		return func() {}, nil
	}
	l.waiting.Add(1)
	defer l.waiting.Add(-1)

	deadline, width := l.opts.Ledger.Now().Add(turnPatience), x.config.Policy(source).Concurrency
	if source == l.page.ticket.Source {
		width = l.page.ticket.Slots
	}
	turnstile := l.turnstiles.join(ctx, source, width, turnPatience)
	if turnstile == nil {
		return nil, l.gateShut(x, &ticket.Stop{Cause: ticket.Full})
	}
	visit, stop := l.awaitTurn(ctx, source, deadline)
	switch {
	case stop == nil:
		return func() {
			l.lease.EndVisit(visit, x.report.Bytes, x.report.Duration)
			l.turnstiles.leave(turnstile)
		}, nil
	case stop.Cause == ticket.Untuned && source != l.page.ticket.Source: // nothing else is fetching from it
		return func() { l.turnstiles.leave(turnstile) }, nil
	}
	l.turnstiles.leave(turnstile)
	return nil, l.gateShut(x, stop)
}

func (l *loading) awaitTurn(ctx context.Context, source string, last time.Time) (visit string, stop *ticket.Stop) {
	probe := l.page.ticket.Probe && source == l.page.ticket.Source
	deadline := func(cause ticket.Cause) time.Time {
		if cause == ticket.Paced || cause == ticket.OverTraffic {
			return last
		}
		return clock.Sooner(last, l.opts.Ledger.Now().Add(pausePatience))
	}
	return l.lease.Visit(ctx, ratelimit.Request{Source: source, Probe: probe}, deadline)
}

// gateShut gives the page up, since it must not be delivered half loaded.
func (l *loading) gateShut(x *exchange, stop *ticket.Stop) error {
	source := x.ticket.Source
	if stop.Cause == ticket.Leaving {
		return &browser.Fault{Verdict: about(x.target, ownFault(classify.CodeCancelled, "the gate could not be asked: "+stop.Detail))}
	}
	v := classify.Verdict{
		Class: classify.Throttled, Scope: classify.ScopeRequest, Code: ticket.CodeGateShut,
		Reason: fmt.Sprintf("the gate of source %s is shut (%s), so the page was given up", source, stop.Cause),
	}
	if stop.Cause == ticket.Paused && source == l.page.ticket.Source {
		v.Wait = max(l.until(stop.Until), 0)
	}
	return &browser.Fault{Verdict: about(x.target, v)}
}
