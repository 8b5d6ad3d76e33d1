package worker

import (
	"context"
	"sync"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/queue"
	"github.com/heed/heed/internal/wire/ticket"
)

// lastReports is how long the reports of aborted requests may delay a worker's exit.
const lastReports = time.Second

// A shift is a worker's time under one lease. Three contexts end in turn as it closes: open,
// flight, and the lease's own. A lost lease ends all three at once.
type shift struct {
	*Worker
	lease      *ledger.Lease
	open       context.Context // tickets may pass the gate
	flight     context.Context // requests and writes may go on
	turnstiles turnstiles
	arrivals   arrivals

	held sync.Map // of ticket.Token, for each ticket that has yet to be reported
}

// serve works under lease until it is lost or ctx ends, and says which. Nothing of the shift is
// left running when it returns.
func (w *Worker) serve(ctx context.Context, lease *ledger.Lease) error {
	flight, abort := context.WithCancel(lease.Context())
	defer abort()
	open, shut := context.WithCancel(flight)
	defer shut()
	defer lease.Close()

	w.keeper.reportTo(lease.SetTrouble)
	s := &shift{Worker: w, lease: lease, open: open, flight: flight, arrivals: arrivals{tell: lease.SetDownloads}}
	finish := queue.Listen(w.opts.Ledger.Redis(), lease.Holder(), w.opts.Log, s.take)
	w.serving.Store(lease)
	select {
	case <-ctx.Done():
	case <-flight.Done():
	}
	w.serving.Store(nil)
	why := context.Cause(flight)

	shut()
	defer time.AfterFunc(w.opts.Grace, abort).Stop()
	defer time.AfterFunc(w.opts.Grace+lastReports, lease.Close).Stop()
	_ = lease.Drain() // failing that, the end of the lease tells the scheduler
	finish()
	return why
}

// take works on a ticket and reports it, unless this is a second delivery of one in hand.
func (s *shift) take(t *ticket.Ticket) {
	if _, again := s.held.LoadOrStore(t.Token, nil); again {
		return
	}
	defer s.held.Delete(t.Token)
	report := &ticket.Report{Token: t.Token, Worker: s.opts.Name, Source: t.Source}
	report.Unsent = s.work(t, report)
	if err := s.lease.Report(report); err != nil && s.lease.Valid() {
		s.opts.Log.Error("a report could not be made", "source", t.Source, "trace_id", t.Trace, "error", err)
	}
}

// work fills in the report, or says why the request was not sent.
func (s *shift) work(t *ticket.Ticket, report *ticket.Report) *ticket.Stop {
	r, stop := s.prepare(t)
	if stop != nil {
		return stop
	}
	r.setResume()
	s.makeConditional(r)
	if t.Carry {
		return s.carry(r, report)
	}
	p, stop := s.acquire(t)
	if stop != nil {
		return stop
	}
	defer p.release()

	x := &exchange{request: r, report: report, shift: s}
	if stop := s.perform(x); stop != nil {
		return stop
	}
	defer x.close()
	s.restore(x)
	d := download{x: x, parts: journal.Parts{Store: s.opts.Store, Job: t.Token.Job, Task: t.Token.Task}}
	d.join(s.flight)
	x.judge()
	d.planPart()
	s.endStage(x, "judge")
	x.pause(report.Verdict)
	s.lease.Leave(t.Token, x.sign(), report.Bytes, report.Duration)
	p.leaveTurnstile()

	if t.Browser {
		s.render(x)
		s.endStage(x, "render")
	}
	if x.response != nil && x.response.Body.Size() <= bodies.Large { // a larger one holds a file open
		p.leaveSlot()
	}
	if d.next != nil {
		d.keepPart(s.flight)
	} else {
		s.keep(x)
	}
	d.cleanUp(s.flight)
	s.endStage(x, "store")
	x.redact()
	s.trace(x)
	return nil
}
