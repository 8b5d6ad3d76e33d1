package ledger

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/ratelimit"
)

// A walk drives a ledger at random, beside a model of where each ticket should be.
type walk struct {
	*rig
	seed    uint64
	random  *rand.Rand
	workers []*Lease
	dead    []*Lease // lapsed, and perhaps not yet aware of it
	tickets []*modelled
	byToken map[ticket.Token]*modelled
	unsaved []*modelled // their reports have been read, and are still in the ledger
	visits  []modelledVisit
}

type modelledVisit struct {
	name   string
	source string
	holder *Lease
}

type modelled struct {
	*ticket.Ticket
	released bool
	holder   *Lease // set while it is running
	slot     bool
	end      string // how the model says that it ended
	told     string // and how the scheduler heard that it did
}

const walkSlots = 3

var walkSources = []string{"a", "b"}

func TestEveryTicketEndsOnceAndNoSlotLeaks(t *testing.T) {
	onBothEngines(t, func(r *rig) {
		for seed := range uint64(4) {
			w := &walk{rig: r, seed: seed, random: rand.New(rand.NewPCG(seed, 1)), byToken: map[ticket.Token]*modelled{}}
			w.run(800)
		}
	})
}

func (w *walk) run(steps int) {
	w.workers = []*Lease{w.join(), w.join(), w.join()}
	for _, source := range walkSources {
		t := roomy()
		t.Source, t.Slots = source, walkSlots
		w.hear(dispatch.Orders{Tune: []dispatch.Tuning{t}})
	}
	moves := slices.Concat(
		slices.Repeat([]func(){w.releaseOne, w.enter, w.enter, w.report, w.report}, 4),
		slices.Repeat([]func(){w.leave, w.revoke, w.forget, w.visit, w.endVisit}, 2),
		[]func(){w.loseLease, w.haunt, w.newTerm},
	)
	w.releaseOne()
	for range steps {
		w.advance(time.Millisecond)
		moves[w.random.IntN(len(moves))]()
		w.checkSlots()
	}

	for range w.workers {
		w.loseWorker(0)
	}
	for _, m := range w.tickets {
		if m.released {
			w.revokeTicket(m)
		}
	}
	w.term.Forget(len(w.unsaved))
	w.unsaved = nil
	w.hear(dispatch.Orders{})
	w.checkSlots()

	ends := map[string]int{}
	for _, m := range w.tickets {
		if ends[m.end]++; m.end == "" || m.told != m.end {
			w.Errorf("seed %d: ticket %s ended as %q, and the scheduler heard %q", w.seed, m.Token, m.end, m.told)
		}
	}
	if len(ends) != 5 {
		w.Errorf("seed %d: the walk reached only these ends: %v", w.seed, ends)
	}
	left := w.rdb.Keys(w.Context(), "heed:running:*").Val()
	if n := w.rdb.Exists(w.Context(), "heed:released", "heed:reports").Val(); n > 0 || len(left) > 0 {
		w.Errorf("seed %d: left behind %v and %d other keys", w.seed, left, n)
	}
}

// pick favours a recent ticket, whatever its state, and the worker that runs it.
func (w *walk) pick() (*modelled, *Lease) {
	m := w.tickets[len(w.tickets)-1-w.random.IntN(min(len(w.tickets), 6))]
	if m.holder != nil && w.random.IntN(5) > 0 {
		return m, m.holder
	}
	return m, w.workers[w.random.IntN(len(w.workers))]
}

func (w *walk) taken(source string) (n int) {
	for _, m := range w.tickets {
		if m.slot && m.Source == source {
			n++
		}
	}
	for _, v := range w.visits {
		if v.source == source {
			n++
		}
	}
	return n
}

func (w *walk) checkSlots() {
	for _, source := range walkSources {
		if got, want := w.busy(source), w.taken(source); got != want {
			w.Fatalf("seed %d: source %s has %d slots taken, want %d", w.seed, source, got, want)
		}
	}
}

func (m *modelled) finish(end string) { m.released, m.holder, m.slot, m.end = false, nil, false, end }

func (w *walk) tell(m *modelled, end string) {
	if m.told != "" || m.end != end {
		w.Fatalf("seed %d: ticket %s ended as %q; the scheduler heard %q, and now %q", w.seed, m.Token, m.end, m.told, end)
	}
	m.told = end
}

func (w *walk) hear(o dispatch.Orders) {
	news := w.exchange(o)
	for _, token := range news.Revoked {
		w.tell(w.byToken[token], "revoked")
	}
	for _, report := range news.Reports {
		m, end := w.byToken[report.Token], "reported"
		if report.Lost {
			end = "lost"
		} else if report.Unsent != nil {
			end = "unsent"
		}
		w.tell(m, end)
		w.unsaved = append(w.unsaved, m)
	}
}

func (w *walk) releaseOne() {
	m := &modelled{Ticket: w.ticket(), released: true}
	m.Source = walkSources[w.random.IntN(len(walkSources))]
	w.tickets, w.byToken[m.Token] = append(w.tickets, m), m
	w.hear(dispatch.Orders{Release: []ticket.Token{m.Token}})
}

func (w *walk) enter() {
	m, worker := w.pick()
	var want, got ticket.Cause
	switch {
	case m.holder == worker:
	case !m.released:
		want = ticket.Void
	case w.taken(m.Source) == walkSlots:
		want = ticket.Full
	default:
		m.released, m.holder, m.slot = false, worker, true
	}
	stop := worker.Enter(m.Ticket)
	if stop != nil {
		got = stop.Cause
	}
	if got != want {
		w.Fatalf("seed %d: ticket %s got %q at the gate; want %q", w.seed, m.Token, got, want)
	}
}

func (w *walk) visit() {
	m, worker := w.pick()
	full := w.taken(m.Source) == walkSlots
	v, err := worker.TryVisit(w.Context(), ratelimit.Request{Source: m.Source})
	if stop := stopOf(err); full != (stop != nil) || full && stop.Cause != ticket.Full {
		w.Fatalf("seed %d: a visit got %v at a gate whose being full is %v", w.seed, err, full)
	}
	if !full {
		w.visits = append(w.visits, modelledVisit{v, m.Source, worker})
	}
}

// endVisit ends a visit twice, which must free one slot.
func (w *walk) endVisit() {
	if len(w.visits) > 0 {
		v := w.visits[0]
		w.visits = w.visits[1:]
		v.holder.Release(v.name, "", 100, time.Millisecond)
		v.holder.Release(v.name, "", 100, time.Millisecond)
		settle(v.holder)
	}
}

func (w *walk) leave() {
	m, worker := w.pick()
	worker.Leave(m.Token, Well, 100, time.Millisecond)
	settle(worker)
	m.slot = m.slot && m.holder != worker
}

func (w *walk) report() {
	m, worker := w.pick()
	report, end := &ticket.Report{Token: m.Token}, "reported"
	if w.random.IntN(5) == 0 {
		report.Unsent, end = &ticket.Stop{Cause: ticket.Leaving}, "unsent"
	}
	w.must(worker.Report(report))
	if m.holder == worker || m.released && report.Unsent != nil {
		m.finish(end)
	}
}

func (w *walk) revoke() {
	m, _ := w.pick()
	w.revokeTicket(m)
}

func (w *walk) revokeTicket(m *modelled) {
	if m.released {
		m.finish("revoked")
	}
	w.hear(dispatch.Orders{Revoke: []ticket.Token{m.Token}})
}

func (w *walk) forget() {
	n := w.random.IntN(len(w.unsaved) + 1)
	w.term.Forget(n)
	w.unsaved = w.unsaved[n:]
	w.hear(dispatch.Orders{})
}

func (w *walk) loseLease() {
	w.loseWorker(w.random.IntN(len(w.workers)))
	w.workers = append(w.workers, w.join())
}

func (w *walk) loseWorker(i int) {
	lost := w.workers[i]
	w.workers, w.dead = slices.Delete(w.workers, i, i+1), append(w.dead, lost)
	w.lapse(lost)
	w.visits = slices.DeleteFunc(w.visits, func(v modelledVisit) bool { return v.holder == lost })
	for _, m := range w.tickets {
		if m.holder == lost {
			m.finish("lost")
		}
	}
	w.hear(dispatch.Orders{})
}

// haunt has a worker that was given up for dead hand a ticket back. It must change nothing.
func (w *walk) haunt() {
	if len(w.dead) > 0 {
		m, _ := w.pick()
		if err := w.dead[len(w.dead)-1].Report(&ticket.Report{Token: m.Token, Unsent: &ticket.Stop{}}); err == nil {
			w.Fatalf("seed %d: a lapsed lease reported ticket %s", w.seed, m.Token)
		}
	}
}

// newTerm voids what was released, and forgets the reports that had not been saved.
func (w *walk) newTerm() {
	w.lead()
	if slices.ContainsFunc(w.term.Running, func(t ticket.Token) bool { return w.byToken[t] == nil }) {
		w.Fatalf("seed %d: a visit was inherited among %v", w.seed, w.term.Running)
	}
	for _, m := range w.unsaved {
		m.told = ""
	}
	w.unsaved = nil
	for _, m := range w.tickets {
		if m.released {
			m.finish("void")
			w.tell(m, "void")
		}
		reported := slices.ContainsFunc(w.term.Reported, func(r ticket.Report) bool { return r.Token == m.Token })
		if running := slices.Contains(w.term.Running, m.Token); running != (m.holder != nil) || reported != (m.end != m.told) {
			w.Fatalf("seed %d: ticket %+v was inherited as running %v and reported %v", w.seed, m, running, reported)
		}
	}
}
