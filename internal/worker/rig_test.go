package worker

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/queue"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const job = "job"

// A rig is one worker, with the test as its scheduler.
type rig struct {
	testing.TB
	*Worker
	stop   func() // ends Run, and waits for it
	config *config.Config
	limits dispatch.Limits

	term    *ledger.Term
	sender  *queue.Sender
	member  dispatch.Member
	serial  int
	reports map[ticket.Token]ticket.Report
}

// newRig runs a worker on the built-in engine. Each change may alter its options.
func newRig(t testing.TB, configText string, changes ...func(*Options)) *rig {
	return newRigOn(t, miniredis.RunT(t).Addr(), configText, changes...)
}

func newRigOn(t testing.TB, addr, configText string, changes ...func(*Options)) *rig {
	rdb := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, ContextTimeoutEnabled: true})
	t.Cleanup(func() { _ = rdb.Close() })
	r := &rig{TB: t, sender: queue.NewSender(rdb), reports: map[ticket.Token]ticket.Report{}}
	r.limits = dispatch.Limits{Rate: 1e6, Slots: 4, BarePause: time.Hour, RetryRate: 1e6, MaxFailures: 100, MaxRefusals: 100}

	o := Options{Name: "w1", Slots: 16, Grace: time.Minute}
	var err error
	r.config, err = config.Parse("test", []byte(configText), config.Overrides{})
	r.must(err)
	o.Ledger, err = ledger.Open(t.Context(), rdb)
	r.must(err)
	o.Store, err = store.OpenFolder(t.TempDir())
	r.must(err)
	o.Bodies = bodies.NewPacker(o.Store)
	for _, change := range changes {
		change(&o)
	}
	r.Worker = New(o)

	ended := make(chan error, 1)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { ended <- r.Run(ctx) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	t.Cleanup(r.stop)
	r.lead()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// lead starts a term, and waits for the worker to join.
func (r *rig) lead() {
	r.Helper()
	testkit.Eventually(r, "a term", func() bool {
		r.term, _, _ = r.opts.Ledger.Lead(r.Context(), "test", "") // Redis may be starting
		return r.term != nil
	})
	r.must(r.opts.Ledger.Publish(r.Context(), r.config.Text()))
	r.member = dispatch.Member{}
	r.until("the worker to join", func() bool { return r.member.Holder != "" && r.Ready() })
}

func (r *rig) exchange(o dispatch.Orders) {
	r.Helper()
	r.must(r.term.Renew(r.Context()))
	news, err := r.term.Exchange(r.Context(), o)
	r.must(err)
	for _, r.member = range news.Members {
	}
	for _, report := range news.Reports {
		if _, again := r.reports[report.Token]; again {
			r.Errorf("ticket %s was reported twice", report.Token)
		}
		r.reports[report.Token] = report
	}
	r.term.Forget(len(news.Reports))
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	testkit.Eventually(r, what, func() bool {
		r.exchange(dispatch.Orders{})
		return done()
	})
}

func (r *rig) sourceOf(address string) string {
	u, err := url.Parse(address)
	r.must(err)
	return r.config.SourceOf(u)
}

// ticket returns a first attempt at address, due now and good for long.
func (r *rig) ticket(address string, changes ...func(*ticket.Ticket)) ticket.Ticket {
	r.serial++
	now := r.opts.Ledger.Now()
	t := ticket.Ticket{
		SendAt: now, Expires: now.Add(10 * time.Minute), Source: r.sourceOf(address), Slots: r.limits.Slots, Trusted: true,
		Config: dispatch.DocumentKey(r.config.Text()), Task: tasks.Task{URL: address},
	}
	for _, change := range changes {
		change(&t)
	}
	if t.Token.Serial = strconv.Itoa(r.serial); t.Kind == ticket.Page {
		t.Token.Job, t.Token.Task, t.Token.Attempt = job, t.Task.ID(), max(t.Token.Attempt, 1)
	}
	return t
}

func (r *rig) tickets(addresses []string) (all []ticket.Ticket) {
	for _, address := range addresses {
		all = append(all, r.ticket(address))
	}
	return all
}

func kind(k ticket.Kind) func(*ticket.Ticket) { return func(t *ticket.Ticket) { t.Kind = k } }

func post(t *ticket.Ticket) { t.Task.Method, t.Task.Body = "POST", "order=1" }

// release hands tickets, all of one source, to the worker.
func (r *rig) release(tickets ...ticket.Ticket) {
	r.Helper()
	o := dispatch.Orders{Tune: []dispatch.Tuning{{Source: tickets[0].Source, Limits: r.limits}}}
	for _, t := range tickets {
		o.Release = append(o.Release, t.Token)
	}
	r.exchange(o)
	r.must(r.sender.Send(r.Context(), r.member.Holder, tickets))
}

func (r *rig) report(t ticket.Ticket) (report ticket.Report) {
	r.Helper()
	report, ok := r.reports[t.Token]
	if !ok {
		r.until("the report on "+t.Task.URL, func() bool {
			report, ok = r.reports[t.Token]
			return ok
		})
	}
	return report
}

func (r *rig) do(t ticket.Ticket) ticket.Report {
	r.Helper()
	r.release(t)
	return r.report(t)
}

// follow takes an attempt through its redirects, as the scheduler does, and returns each hop's report.
func (r *rig) follow(t ticket.Ticket) (last ticket.Report, all []ticket.Report) {
	r.Helper()
	for own := cmp.Or(t.Home, t.Source); ; {
		last = r.do(t)
		if all = append(all, last); last.Redirect == nil {
			return last, all
		}
		t.Token.Serial += "+"
		t.Chain, t.Source, t.Home = last.Redirect, r.sourceOf(last.Redirect.URL()), own
		if t.Source == own {
			t.Home = ""
		}
	}
}

func (r *rig) body(report ticket.Report) string {
	r.Helper()
	place, err := report.Answer.Body.Place(job)
	r.must(err)
	stored, err := bodies.Reader{Store: r.opts.Store}.Open(r.Context(), place)
	r.must(err)
	defer func() { _ = stored.Close() }()
	text, err := io.ReadAll(stored)
	r.must(err)
	return string(text)
}

func (r *rig) wantVerdict(report ticket.Report, class classify.Class, code string) {
	r.Helper()
	if v := report.Verdict; report.Unsent != nil || v.Class != class || v.Code != code {
		r.Fatalf("got %+v, unsent %+v; want %s, %q", v, report.Unsent, class, code)
	}
}

func (r *rig) wantUnsent(report ticket.Report, cause ticket.Cause) *ticket.Stop {
	r.Helper()
	if report.Unsent == nil || report.Unsent.Cause != cause {
		r.Fatalf("got %+v, unsent %+v; want it unsent for %s", report.Verdict, report.Unsent, cause)
	}
	return report.Unsent
}

func (r *rig) wantNothingStored() {
	r.Helper()
	for key, err := range r.opts.Store.List(r.Context(), "jobs/") {
		r.must(err)
		r.Errorf("the store holds %s", key)
	}
}

// named returns the start of a config whose source "shop" is site.
func named(site *testkit.Site) string {
	return "sources:\n  shop:\n    hosts: ['" + strings.TrimPrefix(site.URL, "http://") + "']\n"
}
