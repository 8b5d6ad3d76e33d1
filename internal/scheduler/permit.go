package scheduler

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/web/judge"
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
	Trusted     bool          // its host counts as one that the user listed, in a local fleet
}

// A Permit has passed its source's gate: the request must be sent now.
type Permit struct {
	ID, Source string
	Expires    time.Time
}

// A WaitError says that a turn did not or cannot come in time.
type WaitError struct{ status.Wait }

func (e *WaitError) Error() string { return fmt.Sprintf("no turn at %s: %s", e.Source, e.Reason) }

// permits passes the gate for programs that send their own requests, as a worker with no slots of its own.
type permits struct {
	core   *core
	ledger *ledger.Ledger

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
	life   time.Duration
	expiry *time.Timer
	read   *int64 // bytes of the body, when it was last said to be coming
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
	return t.permits.grant(ctx, t.life, r, u)
}

// grant lines a permit up, and waits for it until ctx or the term ends.
func (p *permits) grant(ctx, term context.Context, r PermitRequest, u *url.URL) (Permit, error) {
	answers := make(chan plan.Answer, 1)
	var asked *plan.Permit
	p.core.with(func(now time.Time) {
		if r.Trusted {
			p.core.planner.Trust(weburl.Host(u))
		}
		asked = p.core.planner.Ask(now, r.Method, u, r.Retry, func(a plan.Answer) { replace(answers, a) })
	})
	permit, err := p.await(ctx, term, r, asked, answers)
	if err != nil {
		p.core.with(func(now time.Time) { p.core.planner.Withdraw(now, asked) })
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

func (p *permits) await(ctx, term context.Context, r PermitRequest, asked *plan.Permit, answers <-chan plan.Answer) (Permit, error) {
	deadline := p.ledger.Now().Add(r.Patience)
	ticker := time.NewTicker(outlookEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return Permit{}, context.Cause(ctx)
		case <-term.Done():
			return Permit{}, ErrNotLeading
		case <-ticker.C:
			var wait *status.Wait
			p.core.look(func(now time.Time) { wait = p.core.planner.PermitWait(now, asked) })
			late := p.ledger.Now().After(deadline)
			if wait != nil && (late || wait.Until.After(deadline)) {
				return Permit{}, &WaitError{*wait}
			}
			if late {
				return Permit{}, &WaitError{status.Wait{Source: asked.Source, Code: "pace", Reason: "others are ahead in line"}}
			}
		case a := <-answers:
			if a.Ticket == nil {
				return Permit{}, fmt.Errorf("%w: %s", ErrDisallowed, a.Disallowed)
			}
			if permit, err := p.present(ctx, r, a.Ticket); err != nil || permit.ID != "" {
				return permit, err
			}
		}
	}
}

// present takes a ticket to the gate. If it is stopped there, the Permit is zero and another follows.
func (p *permits) present(ctx context.Context, r PermitRequest, tk *ticket.Ticket) (Permit, error) {
	lease, err := p.join(ctx)
	if err != nil {
		return Permit{}, err
	}
	if stop := lease.Await(ctx, tk); stop != nil {
		_ = lease.Report(&ticket.Report{Token: tk.Token, Unsent: stop}) // failing that, it is revoked
		return Permit{}, context.Cause(ctx)
	}
	id, now := rand.Text(), p.ledger.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out[id] = &issued{ticket: tk, lease: lease, at: now, life: r.Life, expiry: time.AfterFunc(r.Life, func() {
		if p.take(id) != nil {
			_ = lease.Report(&ticket.Report{Token: tk.Token, Lost: true}) // a lease that is lost says the same
		}
	})}
	return Permit{ID: id, Source: tk.Source, Expires: now.Add(r.Life)}, nil
}

// Reading says how many bytes of a permit's body have come. If they are more than at the last call, the
// permit starts its life again, so a long download keeps its slot and one that has stalled does not.
func (s *Scheduler) Reading(id string, bytes int64) {
	t, err := s.leading()
	if err != nil {
		return // its permits ended with its term
	}
	t.permits.mu.Lock()
	defer t.permits.mu.Unlock()
	out := t.permits.out[id]
	if out == nil {
		return
	}
	if out.read != nil && bytes > *out.read {
		out.expiry.Reset(out.life)
	}
	out.read = &bytes
}

// Redeem frees a permit's slot and tells its source of the answer from address. A wait has paused the
// whole fleet by the time it returns. Of a permit that is unknown, only the wait counts.
func (s *Scheduler) Redeem(id, address string, r ticket.Report) error {
	t, err := s.leading()
	if err != nil {
		return err
	}
	return t.permits.redeem(t.life, id, address, r)
}

func (p *permits) redeem(term context.Context, id, address string, r ticket.Report) error {
	out := p.take(id)
	if out == nil {
		r.Sent, r.Duration, r.Answer.FinalURL = p.ledger.Now(), 0, address
		p.core.with(func(now time.Time) { p.core.planner.Overhear(now, &r) })
		return ErrNoPermit
	}
	out.expiry.Stop()
	r.Token, r.Source, r.Sent, r.Duration = out.ticket.Token, out.ticket.Source, out.at, p.ledger.Now().Sub(out.at)
	if r.Verdict.Class == classify.OK && r.Verdict.Wait == 0 {
		heard := p.hearAtOnce(term, r)
		if heard {
			go func() { _ = out.end(&r) }() // a lease that is lost frees the slot too
			return nil
		}
	}
	defer p.core.nudge.Raise()
	return out.end(&r)
}

// hearAtOnce gives the planner a good answer's report directly, unless the term has ended. Such a report
// stops nobody, so the program need not wait for the ledger, and the loop need not fetch the report
// from there: the ledger's copy comes with a later exchange, and is dropped as a repeat.
func (p *permits) hearAtOnce(term context.Context, r ticket.Report) (heard bool) {
	p.core.look(func(now time.Time) {
		if term.Err() != nil { // asked under the lock, so that the term's last save has all that was heard
			return
		}
		planner := p.core.planner
		planner.Hear(now, dispatch.News{Reports: []ticket.Report{r}})
		heard = true
		if planner.Wanting() || planner.Flying() > 0 { // there may be a ticket to release, or to revoke
			p.core.nudge.Raise()
		}
	})
	return heard
}

// end gives the ledger a permit's pause, its slot and its report, and waits until it has them.
func (out *issued) end(r *ticket.Report) error {
	if judge.Pauses(r.Verdict) {
		out.lease.Pause(out.ticket.Source, r.Verdict.Wait)
	}
	out.lease.Leave(r.Token, ledger.Neutral, r.Bytes, r.Duration)
	return out.lease.Report(r)
}

func (p *permits) join(ctx context.Context) (_ *ledger.Lease, err error) {
	p.joining.Lock()
	defer p.joining.Unlock()
	if p.closed {
		return nil, ErrNotLeading
	}
	if p.lease != nil && p.lease.Valid() {
		return p.lease, nil
	}
	if p.lease != nil {
		go p.lease.Close()
	}
	p.lease, err = p.ledger.Join(ctx, dispatch.Member{Name: "permits"})
	return p.lease, err
}

func (p *permits) take(id string) *issued {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer delete(p.out, id)
	return p.out[id]
}

// close ends the lease, which frees the slots of the permits that are still out.
func (p *permits) close() {
	p.joining.Lock()
	defer p.joining.Unlock()
	p.closed = true
	if p.lease != nil {
		p.lease.Close()
	}
}
