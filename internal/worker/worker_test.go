package worker

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// A slowSite keeps each request waiting until answer is closed.
type slowSite struct {
	*testkit.Site
	answer  chan struct{}
	waiting atomic.Int32
}

func newSlowSite(t *testing.T) *slowSite {
	s := &slowSite{answer: make(chan struct{})}
	s.Site = testkit.NewSite(t, func(w http.ResponseWriter, req *http.Request) {
		s.waiting.Add(1)
		defer s.waiting.Add(-1)
		select {
		case <-s.answer:
			testkit.Page(w, req)
		case <-req.Context().Done():
		}
	})
	return s
}

func (s *slowSite) has(n int32) func() bool { return func() bool { return s.waiting.Load() == n } }

func TestEachTicketIsSentOnceWithinItsSourcesSlots(t *testing.T) {
	site, r := newSlowSite(t), newRig(t, "")
	tickets := r.tickets(site.URLs("/item/", 40))
	r.release(tickets...)
	r.must(r.sender.Send(t.Context(), r.member.Holder, tickets))
	r.until("the source's slots to fill", site.has(4))

	impatient := r.ticket(site.URL, func(t *ticket.Ticket) { t.Expires = t.SendAt.Add(50 * time.Millisecond) })
	r.wantUnsent(r.do(impatient), ticket.Full)
	if len(site.Hits()) != 4 || r.Busy() != 4 {
		t.Errorf("%d requests and %d busy slots, want 4", len(site.Hits()), r.Busy())
	}
	close(site.answer)
	for _, each := range tickets {
		r.wantVerdict(r.report(each), classify.OK, "")
	}
	r.must(r.sender.Send(t.Context(), r.member.Holder, tickets))
	r.do(r.ticket(site.URL))
	r.stop()
	if len(site.Hits()) != 41 || r.Busy() != 0 {
		t.Errorf("%d requests for 41 tickets, and %d busy slots", len(site.Hits()), r.Busy())
	}
}

func TestWaitingForASourceHoldsNoSlot(t *testing.T) {
	full, other := newSlowSite(t), testkit.NewSite(t, nil)
	r := newRig(t, "", func(o *Options) { o.Slots = 2 })
	tickets := r.tickets(full.URLs("/", 3))
	r.limits.Slots = 1 // as if other workers had the rest
	r.release(tickets...)
	r.until("a request", full.has(1))
	r.wantVerdict(r.do(r.ticket(other.URL)), classify.OK, "")
	close(full.answer)
	for _, each := range tickets {
		r.wantVerdict(r.report(each), classify.OK, "")
	}
}

func TestNothingIsSentEarly(t *testing.T) {
	site, r := testkit.NewSite(t, nil), newRig(t, "")
	r.limits.Rate = 10
	later := r.ticket(site.URL, func(t *ticket.Ticket) { t.SendAt = t.SendAt.Add(200 * time.Millisecond) })
	together := r.ticket(site.URL+"/2", func(t *ticket.Ticket) { t.SendAt = later.SendAt })
	r.release(later, together)
	first, second := r.report(later), r.report(together)
	if first.Sent.Before(later.SendAt) || second.Sent.Before(later.SendAt) || max(first.Phases.Gated, second.Phases.Gated) < 40*time.Millisecond {
		t.Errorf("due at %v; sent at %v and %v", later.SendAt, first.Sent, second.Sent)
	}

	r.limits.Hold = dispatch.HoldCircuit
	r.wantUnsent(r.do(r.ticket(site.URL)), ticket.Held)
	r.wantUnsent(r.do(r.ticket(site.URL, func(t *ticket.Ticket) { t.Expires = t.SendAt.Add(-time.Second) })), ticket.Late)
}

func TestPauseIsPublishedBeforeTheBodyComes(t *testing.T) {
	finish := make(chan struct{})
	site := testkit.NewSite(t, func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/throttled" {
			w.Header().Set("Retry-After", "7200")
			w.WriteHeader(http.StatusTooManyRequests)
			_ = http.NewResponseController(w).Flush()
			<-finish
		}
	})
	r := newRig(t, "")
	throttled := r.ticket(site.URL + "/throttled")
	r.release(throttled)
	var stop *ticket.Stop
	r.until("a pause", func() bool {
		stop = r.do(r.ticket(site.URL)).Unsent
		return stop != nil
	})
	close(finish)
	report := r.report(throttled)
	r.wantVerdict(report, classify.Throttled, "http_429")
	if stop.Cause != ticket.Paused || stop.Until.Before(report.Sent.Add(2*time.Hour)) || report.Verdict.Wait != 2*time.Hour {
		t.Errorf("stopped by %+v after %+v", stop, report)
	}
}

func TestPauseThatOnlyTheBodyShows(t *testing.T) {
	site := testkit.NewSite(t, serve(http.StatusOK, "application/json", `{"error":{"code":"EASY"}}`))
	r := newRig(t, "defaults:\n  classify: [{json: error.code, equals: EASY, class: throttled}]")
	r.wantVerdict(r.do(r.ticket(site.URL)), classify.Throttled, "source_rule")
	r.wantUnsent(r.do(r.ticket(site.URL)), ticket.Paused)
}

func TestDrainFinishesWhatIsInFlightAndHandsBackTheRest(t *testing.T) {
	site, r := newSlowSite(t), newRig(t, "")
	tickets := append(r.tickets(site.URLs("/", 6)), r.ticket(site.URL, func(t *ticket.Ticket) { t.SendAt = t.SendAt.Add(time.Minute) }))
	r.release(tickets...)
	r.until("four requests", site.has(4))
	go r.stop()
	r.until("three tickets back", func() bool { return len(r.reports) == 3 && r.member.Draining })
	for _, report := range r.reports {
		r.wantUnsent(report, ticket.Leaving)
	}
	if r.Ready() {
		t.Error("ready while draining")
	}

	close(site.answer)
	r.stop()
	stored := 0
	for _, each := range tickets {
		if r.report(each).Answer.Body != "" {
			stored++
		}
	}
	if stored != 4 || len(site.Hits()) != 4 {
		t.Errorf("%d stored, from %d requests; want 4", stored, len(site.Hits()))
	}
}

func TestRequestThatOutlastsTheGraceIsOurFault(t *testing.T) {
	site := newSlowSite(t)
	r := newRig(t, "", func(o *Options) { o.Grace = 10 * time.Millisecond })
	stuck := r.ticket(site.URL)
	r.release(stuck)
	r.until("a request", site.has(1))
	r.stop()
	report := r.report(stuck)
	r.wantVerdict(report, classify.Transport, classify.CodeCancelled)
	if report.Verdict.Scope != classify.ScopeWorker || report.Verdict.NotActedOn {
		t.Errorf("got %+v", report.Verdict)
	}
}

func TestWorkerOutlastsRedis(t *testing.T) {
	t.Parallel()
	addr, site := testkit.FreeAddr(t), newSlowSite(t)
	server := testkit.StartRedis(t, addr)
	r := newRigOn(t, addr, "")
	before := r.serving.Load()
	r.release(r.ticket(site.URL))
	r.until("a request", site.has(1))

	server.Kill()
	testkit.StartRedis(t, addr)
	testkit.Eventually(t, "the request to be aborted", site.has(0))
	r.lead()
	close(site.answer)
	r.wantVerdict(r.do(r.ticket(site.URL)), classify.OK, "")
	if r.serving.Load() == before {
		t.Error("the worker kept a lease that Redis had lost")
	}
	r.stop()
}

func TestRunRefusesANewerLedger(t *testing.T) {
	r := newRig(t, "")
	r.stop()
	r.must(r.opts.Ledger.Redis().Set(t.Context(), "heed:format", ledger.Format+1, 0).Err())
	if err := New(r.opts).Run(t.Context()); !errors.Is(err, ledger.ErrFormat) {
		t.Errorf("got %v", err)
	}
}

// A fillable takes no body while it is full.
type fillable struct {
	bodies.Writer
	full atomic.Bool
}

func (f *fillable) wrap(o *Options) { f.Writer, o.Bodies = o.Bodies, f }

func (f *fillable) Put(ctx context.Context, job string, b bodies.Body) (bodies.Ref, error) {
	if f.full.Load() {
		_, _ = b.Reader.Read(make([]byte, 8)) // a write that got part way
		return "", syscall.ENOSPC
	}
	return f.Writer.Put(ctx, job, b)
}

func TestFullStoreStopsFetchingAndLosesNothing(t *testing.T) {
	var disk fillable
	site, r := testkit.NewSite(t, nil), newRig(t, "", disk.wrap, func(o *Options) { o.Grace = 10 * time.Millisecond })
	fill := func(path string) ticket.Ticket {
		disk.full.Store(true)
		page := r.ticket(site.URL + path)
		r.release(page)
		r.until("a write to fail", func() bool { return r.member.Trouble.Code == ticket.CodeStoreFull })
		return page
	}

	first := fill("/first")
	r.wantUnsent(r.do(r.ticket(site.URL)), ticket.Leaving)
	disk.full.Store(false)
	if body := r.body(r.report(first)); !strings.HasPrefix(body, "<!doctype") || len(site.Hits()) != 1 {
		t.Errorf("stored %q after %d requests", body, len(site.Hits()))
	}

	r.until("the trouble to end", func() bool { return r.member.Trouble == dispatch.Trouble{} })
	second := fill("/second")
	r.stop()
	report := r.report(second)
	r.wantVerdict(report, classify.Transport, ticket.CodeStoreFull)
	if report.Verdict.Scope != classify.ScopeWorker || report.Answer.Body != "" {
		t.Errorf("got %+v", report)
	}
}

// BenchmarkSmallPages includes the site's work and a minimal scheduler's.
func BenchmarkSmallPages(b *testing.B) {
	site := testkit.NewSite(b, nil)
	r := newRigOn(b, testkit.Redis(b), "", func(o *Options) { o.Slots = 256 })
	r.limits.Slots = 128
	tickets := r.tickets(site.URLs("/item/", b.N))
	b.ReportAllocs()
	b.ResetTimer()
	for sent := 0; len(r.reports) < b.N; {
		if n := min(500, b.N-sent); n > 0 && sent-len(r.reports) < 1000 {
			r.release(tickets[sent : sent+n]...)
			sent += n
		} else {
			time.Sleep(5 * time.Millisecond)
			r.exchange(dispatch.Orders{})
		}
	}
}
