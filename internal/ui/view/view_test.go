package view

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/pkg/classify"
)

func TestAShellGetsACommandsArgumentsAsTheyAre(t *testing.T) {
	args := []string{"explain", "https://shop.example/a?b=1&c=$(echo d)", "it's `echo e`", "", "[::1]:80", "*"}
	out, err := exec.CommandContext(t.Context(), testkit.Need(t, "sh"), "-c", `heed() { printf '%s\n' "$@"; }; `+Command(args...)).Output()
	if want := strings.Join(args, "\n") + "\n"; err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}

func TestRoundingHidesNoFailure(t *testing.T) {
	for want, of := range map[string][2]int{"99.9%": {999_999, 1_000_000}, "0.1%": {1, 1_000_000}, "100%": {3, 3}, "0%": {0, 3}, None: {0, 0}} {
		if got := Percent(of[0], of[1]); got != want {
			t.Errorf("%d of %d is %s, want %s", of[0], of[1], got, want)
		}
	}
}

func TestAChartIsToScale(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var d history.Digest
	for i := range 5 {
		class := []classify.Class{classify.Refused, classify.OK}[min(i, 1)]
		d.Add(journal.Event{Attempt: &journal.Attempt{At: start.Add(time.Duration(i/4) * 10 * time.Second), Verdict: classify.Verdict{Class: class}}})
	}
	c := NewChart(&d.Timeline, []history.Downtime{{Kind: journal.ChangeBlocked, From: start.Add(15 * time.Second), Open: true}}, start.Add(20*time.Second))
	got := strings.Join([]string{c.Y[0], c.Bars[0].Path, c.Bars[1].Path, c.Downtimes[0].Path}, " | ")
	const want = "5/s | M5.0 40.0h40.0v60.0h-40.0zM505.0 80.0h40.0v20.0h-40.0z | M5.0 20.0h40.0v20.0h-40.0z | M750.0 0.0h250.0v100.0h-250.0z"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAChangedValueIsShownWithoutEscapes(t *testing.T) {
	if got := readable([]byte(`["Salt \u0026 Caf\u00e9",9.50,null]`)); got != `["Salt & Café",9.50,null]` {
		t.Errorf("got %s", got)
	}
}
