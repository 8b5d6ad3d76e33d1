package progress

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/tasks"
)

const hostile = "a\x1b]0;title\x07\u009b2J\r\nb\u202ec"

func FuzzLine(f *testing.F) {
	f.Add(hostile)
	f.Add("\x9b\xff plain é")
	f.Fuzz(func(t *testing.T, text string) {
		got := Line(text)
		if strings.ContainsFunc(got, unicode.IsControl) || strings.ToValidUTF8(got, "") != got || Line(got) != got {
			t.Errorf("Line(%q) = %q", text, got)
		}
	})
}

func TestWords(t *testing.T) {
	now := time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	for _, c := range [][2]string{
		{Lines(hostile), "a]0;title2J \nbc"},
		{Span(1500 * time.Millisecond), "1.5s"},
		{Span(59*time.Second + 600*time.Millisecond), "1m"},
		{Span(65 * time.Minute), "1h5m"},
		{Span(75 * time.Hour), "3d3h"},
		{Pace(0), "0/s"},
		{Pace(2.54), "2.5/s"},
		{Pace(0.5), "30/m"},
		{Pace(0.005), "18/h"},
		{Pace(1234.6), "1,235/s"},
		{Clock(now.Add(24*time.Hour), now), "2030-01-03 12:00:00"},
		{
			Wait(status.Wait{Source: "shop", Reason: "it asked", Until: now.Add(time.Minute), Tasks: 1}, now),
			"shop is waiting until 12:01:00 (1m) with 1 task: it asked",
		},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func waiting(completed int) status.Job {
	return status.Job{
		Counts: journal.Counts{Discovered: 1000, Completed: completed},
		Waits:  []status.Wait{{Source: "shop", Code: "retry_after", Reason: hostile}},
	}
}

func TestAPipeGetsAPlainLineNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		d := New(&out)
		for i := range 101 {
			d.Progress(waiting(i))
			time.Sleep(100 * time.Millisecond)
		}
		d.Logger().With("source", "shop").Warn("cannot store", "error", errors.New("no room"))
		d.Logger().Info("chatter")
		d.Clear()
		want := `50 of 1,000 done, 10/s
  shop is waiting: a]0;title2J  bc
100 of 1,000 done, 10/s
cannot store (error: no room, source: shop)
`
		if out.String() != want {
			t.Errorf("got:\n%s\nwant:\n%s", out.String(), want)
		}
	})
}

func TestATerminalKeepsNoticesAboveTheLiveLines(t *testing.T) {
	for _, color := range []bool{true, false} {
		var out strings.Builder
		d := &Display{to: &out, live: true, color: color}
		d.Progress(waiting(500))
		block := out.String()
		d.Notice("skipped a heading")
		d.Clear()
		const erase = "\r\x1b[2A\x1b[J"
		if want := block + erase + "skipped a heading\n" + block + erase; out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
		if strings.Contains(block, "\x1b[0m") != color || strings.Contains(block, "\x07") {
			t.Errorf("with color %t, the block is %q", color, block)
		}
	}
}

func TestALongWaitIsFoldedToTheTerminal(t *testing.T) {
	for text, want := range map[string]string{
		"shop is waiting":                                           "  shop is waiting",
		"shop is waiting: it asked for a wait":                      "  shop is waiting:\n    it asked for a\n    wait",
		"shop is waiting: it asked for a wait that is far too long": "  shop is waiting:\n    it asked for a\n    wait that is fa…",
		"www.käse-und-wein.example is waiting":                      "  www.käse-und-wein…\n    is waiting",
	} {
		if got := strings.Join(fold(text, 20), "\n"); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}

func TestReconciliation(t *testing.T) {
	got := Reconciliation(delivery.Summary{
		Counts:     journal.Counts{Discovered: 1003, Completed: 1000, Failed: 3},
		Duplicates: 2,
		Reasons:    []delivery.Reason{{Outcome: tasks.Failed, Code: "http_404", Count: 3, Reason: hostile, URL: "https://example.com/a"}},
	}, "")
	want := `1,003 discovered = 1,000 completed + 3 failed + 0 excluded + 0 deferred
        3 failed, http_404: a]0;title2J  bc
          such as https://example.com/a
2 rows repeated an earlier one: see duplicates.jsonl
Results: results.jsonl
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
