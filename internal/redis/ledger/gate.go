package ledger

import (
	"context"
	"time"

	json "github.com/goccy/go-json"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/wire/ticket"
)

const (
	stepsAtOnce = 512
	resendAfter = 200 * time.Millisecond
	unleased    = "unleased"
)

// Sign is what an answer says about its source's health.
type Sign string

// The signs that the gate counts.
const (
	Neutral Sign = ""
	Well    Sign = "well"
	Failure Sign = "failures"
	Refusal Sign = "refusals"
)

// Enter asks the source's gate for a turn and a slot. A nil Stop means that the request must be
// sent now. Whatever it returns, the ticket must end with Report.
func (l *Lease) Enter(t *ticket.Ticket) (*ticket.Stop, error) {
	flags := ""
	if t.Retry {
		flags += "r"
	}
	if t.Probe {
		flags += "p"
	}
	token := t.Token.String()
	l.hold(token, true)
	stop, err := l.call("enter", token, t.Source, flags, t.Expires.UnixMilli())
	if stop == nil && err == nil {
		l.use(token, true)
	}
	return stop, err
}

// Pause silences a source for wait, or for its own bare pause if wait is 0. It returns at once,
// and the pause is ahead of every later step of this lease.
func (l *Lease) Pause(source string, wait time.Duration) {
	l.send(&step{args: [5]any{"pause", source, millis(wait), "", ""}, insist: true})
}

// Leave frees a running ticket's slot, and counts its answer. It returns at once; should it fail,
// Report frees the slot.
func (l *Lease) Leave(token ticket.Token, sign Sign, bytes int64, took time.Duration) {
	l.send(&step{args: [5]any{"leave", token.String(), string(sign), bytes, took.Milliseconds()}})
}

// Report ends a ticket. It tries until the ledger has answered or the lease is lost.
func (l *Lease) Report(r *ticket.Report) error {
	token, unsent := r.Token.String(), ""
	l.use(token, false)
	defer l.hold(token, false)
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if r.Unsent != nil {
		unsent = "unsent"
	}
	for {
		if _, err := l.call("report", token, text, unsent, ""); err == nil {
			return nil
		}
		if !clock.Sleep(l.ctx, resendAfter) {
			return context.Cause(l.ctx)
		}
	}
}

// A step is one call of a function in the gate's script.
type step struct {
	args   [5]any
	insist bool          // is sent again until the ledger has it
	done   chan struct{} // nil if nobody waits
	stop   *ticket.Stop
	err    error
}

func (l *Lease) send(s *step) {
	select {
	case l.steps <- s:
	case <-l.ctx.Done():
	}
}

func (l *Lease) call(name string, a, b, c, d any) (*ticket.Stop, error) {
	s := &step{args: [5]any{name, a, b, c, d}, done: make(chan struct{})}
	l.send(s)
	select {
	case <-s.done:
		return s.stop, s.err
	case <-l.ctx.Done():
		return nil, context.Cause(l.ctx)
	}
}

// batch sends steps in order, as many in each call as gathered during the one before. A busy
// worker thus pays for a round trip once for hundreds of steps, and an idle one waits for nothing.
func (l *Lease) batch() {
	var steps []*step
	for {
		if len(steps) == 0 {
			select {
			case s := <-l.steps:
				steps = append(steps, s)
			case <-l.ctx.Done():
				return
			}
		}
		for len(l.steps) > 0 && len(steps) < stepsAtOnce {
			steps = append(steps, <-l.steps)
		}
		if steps = l.run(steps); len(steps) > 0 && !clock.Sleep(l.ctx, resendAfter) {
			return
		}
	}
}

// run makes one call, and returns the steps that must be sent again.
func (l *Lease) run(steps []*step) (again []*step) {
	args := append(make([]any, 0, 1+5*len(steps)), l.member.Holder)
	for _, s := range steps {
		args = append(args, s.args[:]...)
	}
	r, err := l.ledger.run(l.ctx, gateScript, args...)
	for i, s := range steps {
		switch cause, due := r.text(2*i), r.number(2*i+1); {
		case err != nil && s.insist:
			again = append(again, s)
		case err != nil:
			s.err = err
		case cause == unleased:
			s.err = ErrLeaseLost
			l.end(ErrLeaseLost)
		case cause != "":
			s.stop = &ticket.Stop{Cause: ticket.Cause(cause)}
			if due > 0 {
				s.stop.Until = time.UnixMilli(due).UTC()
			}
		}
		if s.done != nil {
			close(s.done)
		}
	}
	return again
}
