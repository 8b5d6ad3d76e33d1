package history_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const seeds = 20

func asks(n int, paces ...float64) func(*world) { return func(w *world) { w.ask(n, paces...) } }

func adapts(n int, ceiling float64) func(*world) { return func(w *world) { w.adapt(n, ceiling) } }

func persists(n int) func(*world) { return func(w *world) { w.persist(n, 3) } }

// inStep fails a batch of tasks, and then retries them all at once, again and again.
func inStep(w *world) {
	var batch []*journal.Attempt
	for range 6 {
		start := w.now
		w.ask(20, 2)
		for len(batch) < 30 {
			batch = append(batch, w.task())
		}
		for _, a := range batch {
			w.now = w.now.Add(time.Millisecond)
			w.send(&journal.Attempt{ID: a.ID, URL: a.URL, Source: a.Source})
		}
		batch, w.now = batch[5:], start.Add(12*time.Second)
	}
	w.ask(10, 2)
}

func TestKnownCauses(t *testing.T) {
	office := []string{"office/a:3128", "office/b:3128", "office/c:3128"}
	for name, c := range map[string]struct {
		site      func() site
		client    func(*world)
		want      history.Pattern // empty for no finding
		tentative bool
		limit     float64 // to within 15%
		says      string
	}{
		"healthy":                  {site: func() site { return chance(0, 403) }, client: asks(200, 2, 20)},
		"a few random 500s":        {site: func() site { return chance(0.1, 500) }, client: persists(300)},
		"bucket, at several paces": {site: func() site { return bucket(10, 5, 429, 0) }, client: asks(200, 2, 6, 15, 30), want: history.RateLimit, limit: 10},
		"bucket that says 403":     {site: func() site { return bucket(10, 5, 403, 0) }, client: asks(200, 2, 6, 15, 30), want: history.RateLimit, limit: 10},
		"bucket that says 503":     {site: func() site { return bucket(10, 5, 503, 0) }, client: asks(200, 2, 6, 15, 30), want: history.RateLimit, limit: 10},
		"bucket, under heed":       {site: func() site { return bucket(12, 6, 429, 0) }, client: adapts(6000, 50), want: history.RateLimit, limit: 12},
		"bucket with a wait":       {site: func() site { return bucket(12, 6, 429, time.Second) }, client: adapts(6000, 50), want: history.RateLimit, limit: 12},
		"slow bucket, under heed":  {site: func() site { return bucket(0.5, 3, 429, 0) }, client: adapts(3000, 10), want: history.RateLimit, limit: 0.5, says: "/m"},
		"bucket, at one pace":      {site: func() site { return bucket(10, 5, 429, 0) }, client: asks(600, 15), want: history.RateLimit, tentative: true, limit: 10},
		"connections": {
			site: func() site { return connections(3) }, want: history.ConcurrencyLimit, limit: 3, says: "concurrency: 3",
			client: func(w *world) { w.latency = 500 * time.Millisecond; w.ask(300, 2, 5, 9) },
		},
		"window":             {site: func() site { return windows(60, time.Minute, false) }, client: asks(900, 2), want: history.Window, limit: 60},
		"window, two paces":  {site: func() site { return windows(60, time.Minute, false) }, client: asks(900, 2, 5), want: history.Window, limit: 60},
		"retries in step":    {site: func() site { return bucket(5, 5, 429, 0) }, client: inStep, want: history.RetriesInStep, says: "jitter"},
		"budget, many paces": {site: func() site { return budget(200, time.Minute) }, client: spend, want: history.VolumeBudget, limit: 200, says: "volume: 160/"},
		"budget, one block":  {site: func() site { return budget(200, time.Hour) }, client: asks(210, 5), want: history.VolumeBudget, tentative: true, limit: 200},
		"random 403s":        {site: func() site { return chance(0.2, 403) }, client: asks(300, 1, 5, 20), want: history.NotThePace, says: "credentials and headers"},
		"random 429s":        {site: func() site { return chance(0.05, 429) }, client: asks(500, 1, 5, 20), want: history.NotThePace},
		"always 403":         {site: func() site { return chance(1, 403) }, client: asks(5, 2), want: history.NotThePace, says: "first request"},
		"private pages": {
			site: func() site {
				return when(403, func(w *world, a *journal.Attempt) bool {
					if w.IntN(10) == 0 {
						a.URL = "https://shop.example/account/1"
					}
					return strings.Contains(a.URL, "account")
				})
			},
			client: asks(300, 5), want: history.NotThePace, says: "/account",
		},
		"one refusal": {
			site:   func() site { return when(403, func(w *world, _ *journal.Attempt) bool { return w.tasks == 40 }) },
			client: asks(100, 2, 10), want: history.TooLittle,
		},
		"random 403s, at one pace": {site: func() site { return chance(0.02, 403) }, client: asks(400, 5), want: history.TooLittle},
		"pages that always fail": {
			site:   func() site { return when(500, func(w *world, _ *journal.Attempt) bool { return w.tasks%5 == 0 }) },
			client: persists(100), want: history.FutileRetries, says: "server: {attempts: 1}",
		},
		"pages that are slow to recover": {
			site: func() site {
				return when(500, func(w *world, a *journal.Attempt) bool { return w.tasks%5 == 0 && a.Number < 3+w.tasks%2 })
			},
			client: persists(100), want: history.LateRetries, says: "server: {attempts: 5}",
		},
		"a refused route": {site: func() site { return through(office, 403, office[1]) }, client: asks(60, 5), want: history.BadRoute, says: "This route: office/b:3128"},
		"a dead route":    {site: func() site { return through(office, 407, office[0]) }, client: asks(60, 5), want: history.BadRoute, says: "password"},
		"a dead pool":     {site: func() site { return through(office, 407, office...) }, client: asks(9, 5), want: history.BadPool, says: "This pool: office"},
		"a refused pool": {
			site:   func() site { return through(append([]string{"home/x:1"}, office...), 403, office...) },
			client: asks(80, 5), want: history.BadPool, says: "This pool: office",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var wrong []history.Finding
			for seed := range uint64(seeds) {
				w := newWorld(seed, c.site())
				c.client(w)
				findings := history.Diagnose(w.history())
				var f history.Finding
				if len(findings) > 0 {
					f = findings[0]
				}
				if _, err := config.Parse("suggested", []byte("defaults: {"+f.Setting+"}"), config.Overrides{}); err != nil {
					t.Fatalf("the setting %q is refused: %v", f.Setting, err)
				}
				near := c.limit == 0 || math.Abs(f.Limit/c.limit-1) <= 0.15
				if len(findings) > 1 || f.Pattern != c.want || f.Tentative != c.tentative || !near || !strings.Contains(f.Title+f.Advice+f.Setting, c.says) {
					wrong = append(wrong, f)
				}
			}
			// The tests are statistical, so chance may mislead one run in twenty.
			if len(wrong) > seeds/20 {
				t.Errorf("%d of %d runs were not diagnosed as %q, such as: %+v", len(wrong), seeds, c.want, wrong[0])
			}
		})
	}
}

// spend asks until it is blocked, at one pace after another, and waits out each block.
func spend(w *world) {
	for _, pace := range []float64{10, 1, 4} {
		w.ask(206, pace)
		w.now = w.now.Add(2 * time.Minute)
	}
}

func TestAWindowUnderHeedGetsASettingThatFitsIt(t *testing.T) {
	for _, sayWait := range []bool{false, true} {
		w := newWorld(1, windows(60, time.Minute, sayWait))
		w.adapt(3000, 10)
		f := history.Diagnose(w.history())[0]
		c, err := config.Parse("suggested", []byte("defaults: {"+f.Setting+"}"), config.Overrides{})
		if rate := c.Policy("").MaxRate.PerSecond(); err != nil || rate > 1 || rate < 0.75 {
			t.Errorf("with a wait stated %v, want a ceiling just under 1/s, got %+v, %v", sayWait, f, err)
		}
	}
}

func TestIncidentsAreNamed(t *testing.T) {
	for kinds, want := range map[[2]string]string{
		{journal.ChangePace, journal.ChangeCircuitOpen}:          "An outage",
		{journal.ChangeCircuitOpen, journal.ChangeCircuitClosed}: "An outage, now over",
		{journal.ChangeCircuitOpen, journal.ChangeUnreachable}:   "It could not be reached",
		{journal.ChangeLogin, journal.ChangeAuthFailed}:          "The credential failed",
		{journal.ChangePace, journal.ChangeContract}:             "The pages stopped matching what is expected",
	} {
		var d history.Digest
		for i, kind := range kinds {
			d.Add(journal.Event{Change: &journal.Change{At: epoch.Add(time.Duration(i) * time.Minute), Source: "shop", Kind: kind, Reason: "why"}})
		}
		if got := history.Diagnose(d.Source("shop")); len(got) != 1 || got[0].Title != want {
			t.Errorf("after %v, want %q, got %+v", kinds, want, got)
		}
	}
}

func TestAFewThrottlesAreARateLimit(t *testing.T) {
	var d history.Digest
	for i := range 12 {
		a := journal.Attempt{Source: "shop", Number: 1, At: epoch.Add(time.Duration(i) * time.Second), Status: 200, Verdict: classify.Verdict{Class: classify.OK}}
		if i%2 == 1 && i < 10 {
			a.Status, a.Verdict.Class = 429, classify.Throttled
		}
		d.Add(journal.Event{Attempt: &a})
	}
	if got := history.Diagnose(d.Source("shop")); len(got) != 1 || got[0].Pattern != history.RateLimit {
		t.Errorf("got %+v", got)
	}
}

func TestTasksLostToADeadlineGetAdvice(t *testing.T) {
	var d history.Digest
	d.Add(journal.Event{Change: &journal.Change{At: epoch, Source: "shop", Kind: journal.ChangeCircuitOpen}})
	d.Add(journal.Event{End: &journal.End{Task: journal.Task{Source: "shop"}, Outcome: tasks.Failed, Code: tasks.CodeDeadline}})
	got := history.Diagnose(d.Source("shop"))
	if len(got) != 2 || strings.Contains(got[0].Advice, "Nothing needs changing") || !strings.Contains(got[1].Advice, "--deadline") {
		t.Errorf("got %+v", got)
	}
}

func TestAURLKeepsItsCaseAtTheStartOfASentence(t *testing.T) {
	var d history.Digest
	d.Add(journal.Event{Change: &journal.Change{Source: "shop", Kind: journal.ChangeUnreachable, Reason: "http://shop/robots.txt cannot be read"}})
	if got := history.Diagnose(d.Source("shop"))[0].Evidence; !strings.HasPrefix(got, "http://") {
		t.Errorf("got %q", got)
	}
}

func TestAnEarlyBlockIsCalledOne(t *testing.T) {
	var d history.Digest
	for i := range 20 {
		a := journal.Attempt{Source: "shop", Number: 1, At: epoch.Add(time.Duration(i) * time.Second), Status: 200, Verdict: classify.Verdict{Class: classify.OK}}
		if i >= 15 {
			a.Status, a.Verdict.Class = 403, classify.Refused
		}
		d.Add(journal.Event{Attempt: &a})
	}
	d.Add(journal.Event{Change: &journal.Change{At: epoch.Add(time.Minute), Source: "shop", Kind: journal.ChangeBlocked}})
	got := history.Diagnose(d.Source("shop"))
	if len(got) != 1 || got[0].Pattern != history.TooLittle || got[0].Title != "A block, with too little evidence to name its cause" {
		t.Errorf("got %+v", got)
	}
}
