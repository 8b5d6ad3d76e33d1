// Package progress puts the status model into words for a person: a live display on a terminal,
// plain lines in a pipe, and the reconciliation at the end.
//
// Much of what it prints was written by a site. All text passes through Line or Lines, so none
// of it can move the cursor or change the terminal.
package progress

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
)

// Line makes text safe to print as one line. White space becomes spaces, and other control
// characters, those that reorder text included, are dropped.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return -1
		}
		return r
	}, text)
}

func linef(format string, args ...any) string { return Line(fmt.Sprintf(format, args...)) }

// Lines is Line for text that keeps its line breaks.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Count writes a number with its thousands marked.
func Count(n int) string { return humanize.Comma(int64(n)) }

// Plural counts a noun whose plural ends in s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// Span writes a duration in its two largest units, such as 1h5m.
func Span(d time.Duration) string {
	if d < 10*time.Second {
		return humanize.FtoaWithDigits(max(d, 0).Seconds(), 1) + "s"
	}
	seconds := int64(d.Round(time.Second) / time.Second)
	two := func(large, small int64, units string) string {
		if small == 0 {
			return fmt.Sprintf("%d%c", large, units[0])
		}
		return fmt.Sprintf("%d%c%d%c", large, units[0], small, units[1])
	}
	switch minutes, hours := seconds/60, seconds/3600; {
	case minutes == 0:
		return fmt.Sprintf("%ds", seconds)
	case hours == 0:
		return two(minutes, seconds%60, "ms")
	case hours < 48:
		return two(hours, minutes%60, "hm")
	default:
		return two(hours/24, hours%24, "dh")
	}
}

// Clock writes a time in now's zone, with its date unless that is today's.
func Clock(t, now time.Time) string {
	t = t.In(now.Location())
	if t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format(time.DateTime)
}

// PaceUnit returns the unit that suits a number of requests a second, and the seconds in it.
func PaceUnit(perSecond float64) (unit string, seconds float64) {
	switch {
	case perSecond <= 0, perSecond >= 1:
		return "/s", 1
	case perSecond >= 1.0/60:
		return "/m", 60
	}
	return "/h", 3600
}

// Pace writes requests a second in the unit that suits their number.
func Pace(perSecond float64) string {
	unit, seconds := PaceUnit(perSecond)
	n := max(perSecond, 0) * seconds
	if n >= 100 {
		return Count(int(n+0.5)) + unit
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0") + unit
}

// Limit is Pace for a rate that may be unknown or unlimited, which it writes as a dash.
func Limit(perSecond float64) string {
	if perSecond <= 0 || perSecond >= config.Unlimited {
		return "-"
	}
	return Pace(perSecond)
}

// Wait says who is waiting, until when and why.
func Wait(w status.Wait, now time.Time) string {
	text := "waiting"
	if w.Source != "" {
		text = w.Source + " is waiting"
	}
	if w.Until.After(now) {
		text += fmt.Sprintf(" until %s (%s)", Clock(w.Until, now), Span(w.Until.Sub(now)))
	}
	if w.Tasks > 0 {
		text += " with " + Plural(w.Tasks, "task")
	}
	return Line(text + ": " + w.Reason)
}

// TimeLeft gives a running job's forecast, or says why it has none. It is empty if there is nothing to say.
func TimeLeft(j status.Job) string {
	rounded := func(d time.Duration) string { return Span(max(d.Round(time.Second), time.Second)) }
	held := slices.DeleteFunc(slices.Clone(j.Waits), func(w status.Wait) bool { return !w.OpenEnded() })
	tasks := 0
	for _, w := range held {
		tasks += w.Tasks
	}
	switch {
	case j.Stalled != nil:
		return "no forecast while nothing can be fetched"
	case j.Forecast > 0:
		return "about " + rounded(j.Forecast) + " left"
	case 2*tasks > j.Deferred:
		return Line(fmt.Sprintf("no forecast while %s waits (%s)", held[0].Cause(), strings.ReplaceAll(held[0].Code, "_", " ")))
	case j.AtLeast > 0:
		return "at least " + rounded(j.AtLeast) + " left"
	}
	return ""
}

// Sum writes the reconciliation of some tasks as an equation.
func Sum(c journal.Counts) string {
	return fmt.Sprintf("%s discovered = %s completed + %s failed + %s excluded + %s deferred",
		Count(c.Discovered), Count(c.Completed), Count(c.Failed), Count(c.Excluded), Count(c.Deferred))
}
