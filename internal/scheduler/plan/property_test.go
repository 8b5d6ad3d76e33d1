package plan_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

var seeds = flag.Uint64("seeds", 60, "how many random histories to try")

// wildWeb answers at random while it is stormy, with runs of one mood for each host.
type wildWeb struct {
	t      *testing.T
	rand   *rand.Rand
	stormy bool
	moods  map[string]int
	posted map[string]bool
	quiet  map[string][2]time.Time // from when its wait was heard, until its end
}

func (w *wildWeb) web(r request) ticket.Report {
	if q := w.quiet[r.Source]; r.at.After(q[0]) && r.at.Before(q[1]) {
		w.t.Fatalf("%s was asked %s before its wait was over", r.url, q[1].Sub(r.at))
	}
	if r.method == http.MethodPost && w.posted[r.url.String()] {
		w.t.Fatalf("%s was posted again", r.url)
	}
	report := w.answer(r)
	w.posted[r.url.String()] = r.method == http.MethodPost && !report.Verdict.NotActedOn && report.Unsent == nil &&
		report.Answer.Status != http.StatusUnauthorized
	if wait := report.Verdict.Wait; wait > 0 {
		w.quiet[r.Source] = [2]time.Time{r.at.Add(2 * latency), r.at.Add(wait)}
	}
	if r.Kind == ticket.Login && report.Verdict.Class == classify.OK && report.Redirect == nil {
		report.Grant = &ticket.Grant{Bearer: "token"}
	}
	return report
}

func (w *wildWeb) answer(r request) ticket.Report {
	if w.rand.IntN(8) == 0 {
		w.moods[r.Source] = w.rand.IntN(24)
	}
	if !w.stormy {
		return site(healthy)(r)
	}
	switch mood := w.moods[r.Source]; {
	case mood < 7:
		return answer([]int{401, 403, 404, 429, 500, 502, 503}[mood])
	case mood == 7:
		return answer(http.StatusTooManyRequests, "Retry-After", "7")
	case mood == 8:
		return refusedConnection()
	case mood == 9:
		return ticket.Report{Lost: true}
	case mood == 10:
		return ticket.Report{Unsent: &ticket.Stop{Cause: ticket.Late}}
	case mood == 11 && r.Identity.Route != "":
		return noAnswer(classify.Route, classify.CodeProxy)
	case mood < 15 && len(r.Chain.Redirects()) < 3:
		return redirect(r, fmt.Sprintf("http://h%d.test/hop", w.rand.IntN(5)))
	}
	report := answer(http.StatusOK)
	link := tasks.Task{URL: fmt.Sprintf("http://%s/link/%d", r.url.Host, w.rand.IntN(30))}
	report.Links = []journal.Task{{ID: link.ID(), Task: link, Trail: journal.Trail{Depth: r.Trail.Depth + 1}}}
	return report
}

// Whatever sites do and whenever a scheduler takes over, every task ends exactly once, no POST is
// repeated, and no wait is cut short.
func TestEveryTaskEndsExactlyOnce(t *testing.T) {
	const yaml = `
defaults: {rate: 20/s, follow: {depth: 2}, refusal: {cooldown: 20s}, breaker: {max_cooldown: 20s}}
sources:
  h1: {hosts: [h1.test], robots: ignore, auth: {oauth2: {token_url: "http://h0.test/token", client_id: a, client_secret: b}}}
  h2: {hosts: [h2.test], pool: p, refusal: {action: reroute}}
  h3: {hosts: [h3.test], pool: p, session: {mode: sticky}}
pools: {p: {proxies: ["http://one:1", "http://two:1"]}}`
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := &wildWeb{t, random, true, map[string]int{}, map[string]bool{}, map[string][2]time.Time{}}
			s := newSim(t, yaml, w.web)
			for job := range 2 {
				var listed []tasks.Task
				for i := range 150 {
					task := tasks.Task{URL: fmt.Sprintf("http://h%d.test/%d/%d", random.IntN(4), job, i)}
					if random.IntN(8) == 0 {
						task.Method = http.MethodPost
					}
					listed = append(listed, task)
				}
				s.submit(listed...)
			}
			for range 15 {
				s.run(time.Duration(random.IntN(8000)) * time.Millisecond)
				switch random.IntN(12) {
				case 0, 1, 2, 3:
					s.restart()
				case 4:
					s.planner.Configure(s.now, parse(t, yaml))
				case 5:
					s.planner.Command(s.now, fmt.Sprint("h", 1+random.IntN(3)), plan.Forget)
				case 6:
					j := s.jobs[1]
					j.record.Cancelled = true
					s.planner.Govern(s.now, j.Job, j.record, nil)
				}
			}
			w.stormy = false
			s.run(time.Minute)
			s.planner.Command(s.now, "h1", plan.Resume)
			s.run(2 * time.Hour)
			for _, j := range s.jobs {
				audit(t, s, j)
			}
		})
	}
}

func audit(t *testing.T, s *sim, j *simJob) {
	t.Helper()
	open, attempts := map[tasks.ID]bool{}, map[tasks.ID]int{}
	for _, row := range j.rows {
		open[row.ID] = true
	}
	var counts journal.Counts
	for _, e := range j.events {
		switch {
		case e.Found != nil:
			if _, known := open[e.Found.ID]; known != e.Found.Trail.Shortcut {
				t.Fatalf("%s was found twice", e.Found.URL)
			}
			open[e.Found.ID] = true
		case e.Attempt != nil:
			if attempts[e.Attempt.ID]++; !open[e.Attempt.ID] || e.Attempt.Number != attempts[e.Attempt.ID] {
				t.Fatalf("attempt %d at %s is out of order", e.Attempt.Number, e.Attempt.URL)
			}
		case e.End != nil:
			if !open[e.End.Task.ID] || e.End.Outcome == tasks.Deferred || e.End.Outcome != tasks.Completed && e.End.Code == "" {
				t.Fatalf("a second or bad ending: %+v", e.End)
			}
			open[e.End.Task.ID] = false
			counts.Add(e.End.Outcome, 1)
		}
	}
	s.want(j, counts.Completed, counts.Failed, counts.Excluded, 0)
	if counts.Discovered != len(open) {
		t.Fatalf("%d of %d tasks ended", counts.Discovered, len(open))
	}
}
