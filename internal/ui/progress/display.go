package progress

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/heed/heed/internal/wire/status"
)

const (
	redrawEvery = 100 * time.Millisecond // on a terminal
	lineEvery   = 5 * time.Second        // in a pipe
	shownWaits  = 5
	barWidth    = 20
)

// A Display shows a job's progress. On a terminal it redraws a few lines in place, with notices
// scrolling above them; elsewhere it prints a plain line now and then. It is safe for concurrent use.
type Display struct {
	to          io.Writer
	live, color bool

	mu    sync.Mutex
	meter meter
	shown time.Time
	block []string        // the lines on the terminal
	told  map[string]bool // the waits that a pipe has been told of
}

// New returns a Display that suits where to leads. NO_COLOR turns its colours off.
func New(to io.Writer) *Display {
	live := isTerminal(to)
	return &Display{to: to, live: live, color: live && os.Getenv("NO_COLOR") == ""}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	// The older console of Windows prints escape sequences as they are.
	return term.IsTerminal(int(f.Fd())) && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}

// size is the terminal's as it is now, or the customary one if it will not say.
func (d *Display) size() (columns, rows int) {
	if f, ok := d.to.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 && rows > 1 {
			return columns, rows
		}
	}
	return 80, 24
}

// Progress shows how a job stands. It may be called at any rate.
func (d *Display) Progress(j status.Job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	pace := d.meter.observe(now, j.Ended())
	switch {
	case d.live && now.Sub(d.shown) >= redrawEvery:
		d.shown = now
		columns, rows := d.size()
		block := []string{d.paint(green, bar(j)) + " " + headline(j, pace)}
		for _, w := range waits(j) {
			for _, row := range fold(Wait(w, now), columns) {
				block = append(block, d.paint(yellow, row))
			}
		}
		// A row that has scrolled off the top cannot be redrawn.
		d.draw("", block[:min(len(block), rows-1)])
	case d.live:
	case d.shown.IsZero():
		d.shown = now
	case now.Sub(d.shown) >= lineEvery:
		d.shown = now
		d.draw(headline(j, pace)+"\n"+d.newWaits(j, now), nil)
	}
}

func (d *Display) newWaits(j status.Job, now time.Time) string {
	var text strings.Builder
	current := map[string]bool{}
	for _, w := range waits(j) {
		key := w.Source + " " + w.Code
		current[key] = true
		if !d.told[key] {
			text.WriteString("  " + Wait(w, now) + "\n")
		}
	}
	d.told = current
	return text.String()
}

// Notice prints a line that stays.
func (d *Display) Notice(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draw(Line(text)+"\n", d.block)
}

// Clear takes the live lines off the terminal.
func (d *Display) Clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draw("", nil)
}

// Logger returns a logger whose warnings and errors become notices.
func (d *Display) Logger() *slog.Logger { return slog.New(noticeHandler{notice: d.Notice}) }

// draw replaces the live lines with text and a new block. The terminal cuts off a live line that
// is too long, so each takes one row whatever its characters' widths.
func (d *Display) draw(text string, block []string) {
	const wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	if len(d.block) > 0 {
		text = fmt.Sprintf("\r\x1b[%dA\x1b[J%s", len(d.block), text)
	}
	d.block = block
	if len(block) > 0 {
		text += wrapOff + strings.Join(block, "\n") + wrapOn + "\n"
	}
	_, _ = io.WriteString(d.to, text)
}

const green, yellow = "32", "33"

func (d *Display) paint(color, text string) string {
	if !d.color {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

func bar(j status.Job) string {
	done := min(barWidth*j.Ended()/max(j.Discovered, 1), barWidth)
	return strings.Repeat("█", done) + strings.Repeat("░", barWidth-done)
}

func headline(j status.Job, pace float64) string {
	parts := []string{Count(j.Ended()) + " of " + Count(j.Discovered) + " done"}
	if j.Failed > 0 {
		parts = append(parts, Count(j.Failed)+" failed")
	}
	parts = append(parts, Pace(pace))
	if d := j.Downloading; d.Total > 0 {
		parts = append(parts, "downloading "+humanize.IBytes(uint64(d.Received))+" of "+humanize.IBytes(uint64(d.Total)))
	} else if d.Bodies > 0 {
		parts = append(parts, "downloading "+humanize.IBytes(uint64(d.Received)))
	}
	if left := TimeLeft(j); left != "" {
		parts = append(parts, left)
	}
	return strings.Join(parts, ", ")
}

func waits(j status.Job) []status.Wait {
	if j.Stalled != nil {
		return []status.Wait{*j.Stalled}
	}
	return j.Waits[:min(len(j.Waits), shownWaits)]
}

// paceWindow is how far back a meter looks.
const paceWindow = 10 * time.Second

// A meter measures how fast a count has lately risen.
type meter struct{ samples []sample }

type sample struct {
	at    time.Time
	count int
}

func (m *meter) observe(now time.Time, count int) (perSecond float64) {
	m.samples = append(m.samples, sample{now, count})
	for len(m.samples) > 2 && now.Sub(m.samples[1].at) >= paceWindow {
		m.samples = m.samples[1:]
	}
	first := m.samples[0]
	return float64(count-first.count) / max(now.Sub(first.at), time.Second).Seconds()
}
