package scheduler

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const outlookEvery = 100 * time.Millisecond

// The errors of permits.
var (
	ErrNoPermit   = errors.New("no such permit: it was reported already, or has expired")
	ErrDisallowed = errors.New("robots.txt forbids the URL")
)

// A PermitRequest asks for a turn to send one request.
type PermitRequest struct {
	URL, Method string
	Retry       bool          // it draws on the retry budget
	Life        time.Duration // how long it keeps its slot if it is never reported
	Patience    time.Duration // how long the caller will wait for it
}

// A Permit has passed its source's gate: the request must be sent now.
type Permit struct {
	ID, Source string
	Expires    time.Time
}

// A WaitError says that a turn did not or cannot come in time.
type WaitError struct{ status.Wait }

func (e *WaitError) Error() string { return fmt.Sprintf("no turn at %s: %s", e.Source, e.Reason) }

// A desk stands at the gate for those who hold permits, as a worker with no slots of its own.
type desk struct {
	joining sync.Mutex
	lease   *ledger.Lease
	closed  bool

	mu  sync.Mutex
	out map[string]*issued
}

type issued struct {
	ticket *ticket.Ticket
	lease  *ledger.Lease
	at     time.Time
	expiry *time.Timer
}

// Permit waits for a turn and a slot at the URL's source. Each Permit should be followed by Redeem.
func (s *Scheduler) Permit(ctx context.Context, r PermitRequest) (Permit, error) {
	t, err := s.leading()
	if err != nil {
		return Permit{}, err
	}
	u, err := weburl.Parse(r.URL)
	if err != nil {
		return Permit{}, fmt.Errorf("%w: url: %w", ErrInvalid, err)
	}
	answers := make(chan plan.Answer, 1)
	var wish *plan.Permit
	var source string
	t.with(func(now time.Time) {
		source = t.planner.Config.SourceOf(u)
		wish = t.planner.Ask(now, r.Method, u, r.Retry, func(a plan.Answer) { replace(answers, a) })
	})
	permit, err := t.await(ctx, r, wish, answers)
	if err != nil {
		t.with(func(now time.Time) { t.planner.Withdraw(now, wish) })
	}
	if wait := (*WaitError)(nil); errors.As(err, &wait) {
		wait.Source = source
	}
	return permit, err
}

// replace puts a in c, in place of an answer that nobody has taken. Only the loop sends on c.
func replace(c chan plan.Answer, a plan.Answer) {
	select {
	case <-c:
	default:
	}
	c <- a
}

func (t *term) await(ctx context.Context, r PermitRequest, wish *plan.Permit, answers <-chan plan.Answer) (Permit, error) {
	deadline := t.Ledger.Now().Add(r.Patience)
	ticker := time.NewTicker(outlookEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return Permit{}, context.Cause(ctx)
		case <-t.life.Done():
			return Permit{}, ErrNotLeading
		case <-ticker.C:
			var wait *status.Wait
			t.look(func(now time.Time) { wait = t.planner.PermitWait(now, wish) })
			late := t.Ledger.Now().After(deadline)
			if wait != nil && (late || wait.Until.After(deadline)) {
				return Permit{}, &WaitError{*wait}
			}
			if late {
				return Permit{}, &WaitError{status.Wait{Code: "pace", Reason: "others are ahead in line"}}
			}
		case a := <-answers:
			if a.Ticket == nil {
				return Permit{}, fmt.Errorf("%w: %s", ErrDisallowed, a.Disallowed)
			}
			if permit, err := t.present(ctx, r, a.Ticket); err != nil || permit.ID != "" {
				return permit, err
			}
		}
	}
}

// present takes a ticket to the gate. If it is stopped there, the Permit is zero and another follows.
func (t *term) present(ctx context.Context, r PermitRequest, tk *ticket.Ticket) (Permit, error) {
	lease, err := t.desk.open(ctx, t.Ledger)
	if err != nil {
		return Permit{}, err
	}
	if stop := lease.Await(ctx, tk); stop != nil {
		_ = lease.Report(&ticket.Report{Token: tk.Token, Unsent: stop}) // failing that, it is recalled
		return Permit{}, context.Cause(ctx)
	}
	id, now := rand.Text(), t.Ledger.Now()
	t.desk.mu.Lock()
	defer t.desk.mu.Unlock()
	t.desk.out[id] = &issued{tk, lease, now, time.AfterFunc(r.Life, func() {
		if t.desk.take(id) != nil {
			_ = lease.Report(&ticket.Report{Token: tk.Token, Lost: true}) // a lease that is lost says the same
		}
	})}
	return Permit{ID: id, Source: tk.Source, Expires: now.Add(r.Life)}, nil
}

// Redeem frees a permit's slot and tells its source of the answer from address. A wait has paused the
// whole fleet by the time it returns. Of a permit that is unknown, only the wait counts.
func (s *Scheduler) Redeem(_ context.Context, id, address string, r ticket.Report) error {
	t, err := s.leading()
	if err != nil {
		return err
	}
	p := t.desk.take(id)
	if p == nil {
		t.with(func(now time.Time) { t.planner.Overhear(now, address, now, r.Verdict) })
		return ErrNoPermit
	}
	p.expiry.Stop()
	now := t.Ledger.Now()
	r.Token, r.Sent, r.Duration = p.ticket.Token, p.at, now.Sub(p.at)
	if v := r.Verdict; v.Class == classify.Throttled || v.Wait > 0 && v.Class != classify.Route {
		p.lease.Pause(p.ticket.Source, v.Wait)
	}
	p.lease.Leave(r.Token, ledger.Neutral, r.Bytes, r.Duration)
	defer signal(t.nudge)
	return p.lease.Report(&r)
}

func (d *desk) open(ctx context.Context, l *ledger.Ledger) (_ *ledger.Lease, err error) {
	d.joining.Lock()
	defer d.joining.Unlock()
	if d.closed {
		return nil, ErrNotLeading
	}
	if d.lease != nil && d.lease.Valid() {
		return d.lease, nil
	}
	if d.lease != nil {
		go d.lease.Close()
	}
	d.lease, err = l.Join(ctx, dispatch.Member{Name: "permits"})
	return d.lease, err
}

func (d *desk) take(id string) *issued {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer delete(d.out, id)
	return d.out[id]
}

// close ends the desk's lease, which frees the slots of the permits that are still out.
func (d *desk) close() {
	d.joining.Lock()
	defer d.joining.Unlock()
	if d.closed = true; d.lease != nil {
		d.lease.Close()
	}
}
