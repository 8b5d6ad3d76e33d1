package delivery

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A standing is the model's truth about one task.
type standing struct {
	outcome         tasks.Outcome
	round, attempts int
}

// TestEveryTaskOnce plays random jobs with links, retries, takeovers and the repeats that those
// leave, and delivers each again and again as it goes.
func TestEveryTaskOnce(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			var (
				r       = newRun(t)
				random  = rand.New(rand.NewPCG(seed, 0))
				model   = map[tasks.ID]*standing{}
				history []journal.Event
			)
			for part := range 12 {
				var events []journal.Event
				if part%4 == 0 {
					r.takeOver()
					listed := []journal.Task{task(random.IntN(40)), task(random.IntN(40)), task(random.IntN(40))}
					for _, t := range listed {
						model[t.ID] = cmp.Or(model[t.ID], &standing{outcome: tasks.Deferred})
					}
					r.list("list", listed...)
				}
				for range 20 {
					e := nextEvent(random, model)
					history = append(history, e)
					events = append(events, e, history[random.IntN(len(history))])
				}
				r.append(events...)
				if part%4 == 3 {
					reconcile(r, r.deliver(Options{}), model)
				}
			}
		})
	}
}

func nextEvent(random *rand.Rand, model map[tasks.ID]*standing) journal.Event {
	t := task(random.IntN(40))
	s := model[t.ID]
	switch {
	case s == nil && random.IntN(5) == 0:
		model[t.ID] = &standing{outcome: tasks.Excluded}
		return journal.Event{End: &journal.End{Task: t, Outcome: tasks.Excluded, Code: "robots", Reason: "disallowed"}}
	case s == nil:
		model[t.ID] = &standing{outcome: tasks.Deferred}
		return journal.Event{Found: &t}
	case s.outcome == tasks.Completed:
		return journal.Event{Found: &t}
	case s.outcome != tasks.Deferred:
		s.outcome, s.round = tasks.Deferred, s.round+1
		return journal.Event{Reopen: &journal.Reopen{ID: t.ID, Round: s.round}}
	case random.IntN(2) == 0:
		s.attempts++
		return journal.Event{Attempt: &journal.Attempt{
			ID: t.ID, URL: t.URL, Round: s.round, Number: s.attempts, At: noon, Verdict: classify.Verdict{Class: classify.Server},
		}}
	default:
		s.outcome = []tasks.Outcome{tasks.Completed, tasks.Failed, tasks.Failed}[random.IntN(3)]
		e := ended(t, s.outcome)
		e.Round, e.Attempts = s.round, s.attempts
		return journal.Event{End: e}
	}
}

func reconcile(r *run, summary Summary, model map[tasks.ID]*standing) {
	var (
		want     journal.Counts
		attempts int
		bySource = map[string]journal.Counts{}
		byClass  = map[classify.Class]journal.Counts{}
		unseen   = maps.Clone(model)
		results  = lines[Result](r, ResultsFile)
	)
	for _, got := range results {
		s := unseen[got.ID]
		if s == nil || got.Outcome != s.outcome || got.Attempts != s.attempts {
			r.Fatalf("%s is %s after %d attempts, want %+v", got.URL, got.Outcome, got.Attempts, s)
		}
		if got.Outcome != tasks.Completed && (got.Code == "" || got.Reason == "") {
			r.Errorf("%s is %s with no explanation", got.URL, got.Outcome)
		}
		delete(unseen, got.ID)
		want.Add(got.Outcome, 1)
		attempts += got.Attempts
		count(bySource, got.Source, got.Outcome)
		count(byClass, cmp.Or(got.Class, Unclassified), got.Outcome)
	}
	if len(unseen) > 0 {
		r.Errorf("%d tasks have no result", len(unseen))
	}
	if summary.Counts != want || !maps.Equal(summary.BySource, bySource) || !maps.Equal(summary.ByClass, byClass) ||
		summary.Attempts != attempts || len(lines[Attempt](r, AttemptsFile)) != attempts {
		r.Errorf("the summary is %+v, but the results add up to %+v with %d attempts", summary, want, attempts)
	}
	if stored, err := ReadSummary(r.dir); err != nil || !reflect.DeepEqual(stored.Reasons, summary.Reasons) || stored.Counts != want {
		r.Errorf("summary.json is %+v, %v", stored, err)
	}
	i := 0
	for got, err := range Results(r.Context(), r.store, job, Options{}) {
		if err != nil || got.ID != results[i].ID || got.Outcome != results[i].Outcome {
			r.Fatalf("Results differs from line %d: %+v, %v", i+1, got, err)
		}
		i++
	}
	if i != len(results) {
		r.Errorf("Results gave %d of %d", i, len(results))
	}
}
