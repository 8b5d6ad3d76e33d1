package plan_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const latency = 20 * time.Millisecond

// A sim plays the ledger, the workers and the web for a Planner, in virtual time. Its gate keeps only
// holds, so every other limit that a test sees kept is kept by the plan alone. It is for the planner's rules:
// faults of processes, Redis and the store are played on the real parts, in integration/simulation.
type sim struct {
	t      *testing.T
	now    time.Time
	rand   *rand.Rand
	config *config.Config
	web    func(request) ticket.Report
	// storing is how long after its answer a request is reported.
	storing time.Duration

	planner *plan.Planner
	terms   int
	jobs    []*simJob
	notes   map[string]plan.Note
	members []dispatch.Member
	holds   map[string]dispatch.Hold
	claims  map[string]bool
	tickets []*simTicket
	sent    []request
}

type simJob struct {
	*plan.Job
	record journal.Job
	rows   []journal.Task
	events []journal.Event
}

type simTicket struct {
	ticket.Ticket
	holder string
	report *ticket.Report // set once it has passed the gate
}

type request struct {
	ticket.Ticket
	at             time.Time
	worker, method string
	url            *url.URL
}

func newSim(t *testing.T, yaml string, web func(request) ticket.Report) *sim {
	t.Helper()
	s := &sim{
		t: t, now: time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC), rand: rand.New(rand.NewPCG(1, 2)), web: web,
		config: parse(t, yaml), notes: map[string]plan.Note{}, holds: map[string]dispatch.Hold{}, claims: map[string]bool{},
		members: []dispatch.Member{{Holder: "a", Name: "a", Slots: 64}, {Holder: "b", Name: "b", Slots: 64}},
	}
	s.restart()
	return s
}

func parse(t *testing.T, yaml string) *config.Config {
	t.Helper()
	c, err := config.Parse("test", []byte(yaml), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (s *sim) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// restart is a takeover: a new Planner, from the journal, the notes and the tickets that are running.
func (s *sim) restart() {
	s.tickets = slices.DeleteFunc(s.tickets, func(t *simTicket) bool { return t.report == nil })
	var running []ticket.Token
	for _, t := range s.tickets {
		running = append(running, t.Token)
	}
	var notes []plan.Note
	for _, n := range s.notes {
		notes = append(notes, n)
	}
	s.terms++
	s.planner = plan.New(s.now, plan.Options{Config: s.config, Notes: notes, Rand: s.rand, Term: fmt.Sprint(s.terms)})
	for _, j := range s.jobs {
		b := s.newBacklog()
		for _, row := range j.rows {
			backlog.File(s.config, &row)
			b.Add(&row, row.Encode())
		}
		for _, step := range journal.AppendSteps(nil, j.events...) {
			b.Apply(step)
		}
		j.Job = plan.NewJob(j.record.Name, "", b)
		s.planner.Govern(s.now, j.Job, j.record, nil)
		s.planner.Adopt(j.Job, running)
	}
	s.planner.Hear(s.now, dispatch.News{Members: s.members})
}

func (s *sim) newBacklog() *backlog.Backlog {
	b := backlog.New(backlog.NewDisk(""), s.config)
	s.t.Cleanup(func() { _ = b.Close() })
	return b
}

func (s *sim) rowsOf(listed []journal.Task) []plan.Row {
	rows, _ := plan.NewRows(s.config, slices.Clone(listed))
	return rows
}

func (s *sim) submit(listed ...tasks.Task) *simJob {
	name := fmt.Sprint("job", len(s.jobs))
	j := &simJob{Job: plan.NewJob(name, "", s.newBacklog()), record: journal.Job{Name: name}}
	for _, t := range listed {
		j.rows = append(j.rows, journal.Task{ID: t.ID(), Task: t})
	}
	s.jobs = append(s.jobs, j)
	s.planner.Govern(s.now, j.Job, j.record, nil)
	s.must(s.planner.Admit(s.now, j.Job, s.rowsOf(j.rows)))
	return j
}

func pages(prefix string, n int) (listed []tasks.Task) {
	for i := range n {
		listed = append(listed, tasks.Task{URL: fmt.Sprint("http://", prefix, i)})
	}
	return listed
}

// run goes on until every job is done, or for at most d.
func (s *sim) run(d time.Duration) {
	for end := s.now.Add(d); s.now.Before(end); {
		s.step()
		if !slices.ContainsFunc(s.jobs, func(j *simJob) bool { return j.Counts().Deferred > 0 }) {
			return
		}
		next := s.now.Add(10 * time.Millisecond)
		if wake := s.planner.Wake(); len(s.tickets) == 0 && !s.planner.Wanting() && (wake.IsZero() || wake.After(next)) {
			if next = wake; wake.IsZero() || wake.After(end) {
				next = end
			}
		}
		s.now = next
	}
}

func (s *sim) step() {
	orders := s.planner.Plan(s.now, true)
	for _, t := range orders.Tune {
		s.holds[t.Source] = t.Hold
	}
	for _, m := range s.members {
		for _, t := range orders.Tickets[m.Holder] {
			s.tickets = append(s.tickets, &simTicket{Ticket: t, holder: m.Holder})
		}
	}
	for _, a := range orders.Answers {
		if a.Permit.Tell(a); a.Ticket != nil {
			s.tickets = append(s.tickets, &simTicket{Ticket: *a.Ticket})
		}
	}
	var news dispatch.News
	slices.SortStableFunc(s.tickets, func(a, b *simTicket) int { return a.SendAt.Compare(b.SendAt) })
	s.tickets = slices.DeleteFunc(s.tickets, func(t *simTicket) bool {
		if t.report == nil && slices.Contains(orders.Revoke, t.Token) {
			news.Revoked = append(news.Revoked, t.Token)
			return true
		}
		if t.report == nil && !t.SendAt.After(s.now) {
			t.report = s.send(t)
		}
		if t.report == nil || t.report.Answered().Add(s.storing).After(s.now) {
			return false
		}
		news.Reports = append(news.Reports, *t.report)
		return true
	})
	s.planner.Hear(s.now, news)
	s.must(s.planner.Err())
	for _, j := range s.jobs {
		j.events = append(j.events, j.TakeEvents()...)
	}
	for _, n := range s.planner.TakeNotes(s.now, false) {
		s.notes[n.Source] = n
	}
}

func (s *sim) send(t *simTicket) *ticket.Report {
	if hold := s.holds[t.Source]; hold == dispatch.HoldOperator || hold != "" && !t.Probe {
		return &ticket.Report{Token: t.Token, Unsent: &ticket.Stop{Cause: ticket.Held}}
	}
	method, address, _ := t.Request()
	u, err := url.Parse(address)
	s.must(err)
	r := request{Ticket: t.Ticket, at: s.now, worker: t.holder, method: method, url: u}
	report := noAnswer(classify.Transport, tasks.CodeOutcomeUnknown)
	report.Verdict.NotActedOn = false
	if claim := fmt.Sprint(t.Token.Task, t.Token.Attempt); method != http.MethodPost || !s.claims[claim] {
		s.claims[claim] = true
		s.sent = append(s.sent, r)
		if report = s.web(r); report.Unsent != nil && t.Chain == nil {
			delete(s.claims, claim)
		}
	}
	if t.Kind == ticket.Page && report.Redirect == nil && report.Answer.Status != 0 { // as a worker does
		report.Answer.FinalURL = address
	}
	report.Source = t.Source
	report.Token, report.Worker, report.Sent, report.Latency, report.Duration = t.Token, t.holder, s.now, latency, max(latency, report.Duration)
	return &report
}

// answer is a response with a status and pairs of header names and values.
func answer(status int, header ...string) ticket.Report {
	h := http.Header{}
	for pair := range slices.Chunk(header, 2) {
		h.Set(pair[0], pair[1])
	}
	return ticket.Report{Verdict: classify.JudgeHead(classify.Response{Status: status, Header: h}), Answer: journal.Answer{Status: status}}
}

func noAnswer(class classify.Class, code string) ticket.Report {
	return ticket.Report{Verdict: classify.Verdict{Class: class, Scope: class.Scope(), Code: code, Reason: code, NotActedOn: true}}
}

func refusedConnection() ticket.Report { return noAnswer(classify.Transport, classify.CodeConnect) }

func redirect(r request, to string) ticket.Report {
	report := answer(http.StatusOK)
	report.Answer.Status = http.StatusFound
	report.Redirect = &ticket.Chain{Hops: append(slices.Clone(r.Chain.Redirects()), to), Method: http.MethodGet, Began: r.at}
	return report
}

// site has no robots.txt, and answers everything else with the status that page gives.
func site(page func(request) int) func(request) ticket.Report {
	return func(r request) ticket.Report {
		if r.Kind == ticket.Robots {
			return answer(http.StatusNotFound)
		}
		return answer(page(r))
	}
}

func healthy(request) int { return http.StatusOK }

// requests returns those for pages whose URLs hold text.
func (s *sim) requests(text string) []request {
	return slices.DeleteFunc(slices.Clone(s.sent), func(r request) bool {
		return r.Kind == ticket.Robots || !strings.Contains(r.url.String(), text)
	})
}

func (j *simJob) ends() (ends []*journal.End) {
	for _, e := range j.events {
		if e.End != nil {
			ends = append(ends, e.End)
		}
	}
	return ends
}

// want checks a job's counts, and that the journal has the same.
func (s *sim) want(j *simJob, completed, failed, excluded, deferred int) {
	s.t.Helper()
	want := journal.Counts{Discovered: completed + failed + excluded + deferred, Completed: completed, Failed: failed, Excluded: excluded, Deferred: deferred}
	if got := j.Counts(); got != want {
		s.t.Fatalf("counts are %+v, want %+v; waits: %+v", got, want, s.planner.Waits(s.now, j.Job))
	}
	ends := len(j.ends())
	for _, e := range j.events {
		if e.Reopen != nil {
			ends--
		}
	}
	if ends != want.Discovered-deferred {
		s.t.Fatalf("the journal has %d endings for %+v", ends, want)
	}
}

func (s *sim) wantWait(j *simJob, code string) {
	s.t.Helper()
	if waits := s.planner.Waits(s.now, j.Job); len(waits) == 0 || waits[0].Code != code {
		s.t.Fatalf("waits are %+v, want %s", waits, code)
	}
}

func (s *sim) wantTroubles(kinds ...string) {
	s.t.Helper()
	var got []string
	for _, t := range s.planner.Troubles(s.now) {
		got = append(got, t.Kind)
	}
	if !slices.Equal(got, kinds) {
		s.t.Fatalf("troubles are %v, want %v", got, kinds)
	}
}

func wantBetween(t *testing.T, what string, got, least, most int) {
	t.Helper()
	if got < least || got > most {
		t.Fatalf("%s: %d, want %d to %d", what, got, least, most)
	}
}

// busiest is the most requests in any span of that length.
func busiest(requests []request, span time.Duration) (most int) {
	first := 0
	for i, r := range requests {
		for r.at.Sub(requests[first].at) >= span {
			first++
		}
		most = max(most, i-first+1)
	}
	return most
}
