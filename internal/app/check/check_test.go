package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/scheduler/plan/refusal"
	"github.com/heed/heed/pkg/ratelimit"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func run(t *testing.T, text string, lines []string, notes ...plan.Note) Report {
	t.Helper()
	c, err := config.Parse("heed.yaml", []byte(text), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	r, err := Run(t.Context(), Options{
		Config: c, Notes: notes, Now: noon, LookupEnv: func(name string) (string, bool) { return "", name == "SET" },
		Lists: input.Lists{Args: []string{"-"}, Stdin: strings.NewReader(strings.Join(lines, "\n"))},
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func pages(host string, n int) (urls []string) {
	for i := range n {
		urls = append(urls, fmt.Sprintf("https://%s/%d", host, i))
	}
	return urls
}

func TestForecasts(t *testing.T) {
	const s, m, h = time.Second, time.Minute, time.Hour
	note := func(l plan.Lessons) plan.Note { return plan.Note{Source: "example.com", Lessons: l} }
	spent := note(plan.Lessons{})
	spent.Volume = ratelimit.NewWindow(64 * m)
	spent.Volume.Add(noon.Add(-30*m-s), 150)
	for _, c := range []struct {
		name, settings   string
		note             plan.Note
		fastest, slowest time.Duration
		limit            string
	}{
		{"the defaults", "", plan.Note{}, 10 * s, 50 * s, ""},
		{"a fixed rate", "rate: 1/m", plan.Note{}, 100 * m, 100 * m, ""},
		{"no robots.txt", "rate: 1/m, robots: ignore", plan.Note{}, 99 * m, 99 * m, ""},
		{"a volume", "rate: 1/s, volume: 40/1h", plan.Note{}, 2*h + 20*s, 2*h + 20*s, "volume 40/1h"},
		{"a volume that is spent", "rate: 1/s, volume: 150/64m", spent, 34*m + 100*s, 34*m + 100*s, "150 spent"},
		{"hours", `rate: 1/m, hours: "22:00-23:00 UTC"`, plan.Note{}, 34*h + 40*m, 34*h + 40*m, "hours 22:00"},
		{"a learned limit", "", note(plan.Lessons{Pace: ratelimit.Snapshot{Limit: 5}}), 20 * s, 20 * s, "learned limit"},
		{"a pause", "rate: 1/s", note(plan.Lessons{Pace: ratelimit.Snapshot{PausedUntil: noon.Add(h)}}), h + 100*s, h + 100*s, "paused until"},
		{"a pause that is over", "rate: 1/s", note(plan.Lessons{Pace: ratelimit.Snapshot{PausedUntil: noon.Add(-h)}}), 100 * s, 100 * s, ""},
		{"a block", "", note(plan.Lessons{Block: refusal.Block{NextProbe: noon.Add(m)}, Slowed: 1}), m + 100*s, m + 100*s, "blocked until"},
		{"a learned volume", "rate: 1/s", note(plan.Lessons{VolumeCap: plan.VolumeCap{Requests: 100, Span: h, Until: noon.Add(h)}}), h, h, "learned volume"},
		{"an operator's pause", "", note(plan.Lessons{Suspended: true}), 10 * s, 50 * s, "operator"},
		{"for ever", "rate: 1/3650d", plan.Note{}, horizon, horizon, ""},
	} {
		r := run(t, "defaults: {"+c.settings+"}", pages("example.com", 100), c.note)
		limits := strings.Join(r.Slowest[0].Limits, "; ")
		if r.FastestMS != c.fastest.Milliseconds() || r.SlowestMS != c.slowest.Milliseconds() ||
			!strings.Contains(limits, c.limit) || (limits == "") != (c.limit == "") {
			t.Errorf("%s: got %+v, want %s to %s and %q", c.name, r, c.fastest, c.slowest, c.limit)
		}
	}
}

func TestOnlyAPauseFollowsAURLToAnotherSource(t *testing.T) {
	r := run(t, "sources: {shop: {hosts: [example.com], rate: 1/s}}", pages("example.com", 10), plan.Note{
		Source: "example.com", URL: "https://example.com/1",
		Lessons: plan.Lessons{Pace: ratelimit.Snapshot{Limit: 0.1, PausedUntil: noon.Add(time.Minute)}},
	})
	if r.SlowestMS != 70_000 {
		t.Errorf("got %+v", r)
	}
}

func TestAReportIsBoundedAndNamesWhatIsWrong(t *testing.T) {
	lines := []string{"https://h1.example.com/0"}
	for i := range 50 {
		lines = append(append(lines, pages(fmt.Sprintf("h%d.example.com", i+1), i+1)...), fmt.Sprint("no URL ", i))
	}
	r := run(t, `sources: {typo: {hosts: [exampel.com], headers: {A: "${SET}", B: "${UNSET}"}}}`, lines)
	if r.OK || r.Tasks != 1275 || r.Duplicates != 1 || r.Sources != 50 || r.BadLines != 50 ||
		len(r.Problems) != shownExamples || !strings.Contains(r.Problems[0], "line 3") ||
		!slices.Equal(r.UnsetVariables, []string{"UNSET"}) || !slices.Equal(r.Unused, []string{"typo"}) {
		t.Errorf("got %+v", r)
	}
	if len(r.Slowest) != shownSources || r.Slowest[0].Tasks != 50 || r.Slowest[shownSources-1].Tasks != 31 {
		t.Errorf("the slowest are %+v", r.Slowest)
	}
}

func TestAVolumeTooSmallForOnePageIsWarnedOf(t *testing.T) {
	const login = `, auth: {login: {url: "https://example.com/login", form: {user: me}}}`
	for settings, want := range map[string]int{
		"volume: 1/1h": 1, "volume: 2/1h": 0, "volume: 1/1h, robots: ignore": 0, "volume: 3/1h" + login: 1, "volume: 4/1h" + login: 0,
	} {
		r := run(t, "sources: {shop: {hosts: [example.com], "+settings+"}}", pages("example.com", 1))
		if len(r.Warnings) != want || !r.OK {
			t.Errorf("%s: got %+v", settings, r)
		}
	}
}
