package view

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/progress"
)

// A chart is drawn in a box of this size, and stretched to fit. Its labels are outside the drawing,
// so that they are not stretched with it.
const chartWidth, chartHeight = 1000.0, 100.0

const (
	fewestSlices = 20 // so that a short run is not three huge bars
	xLabels      = 5
	// thinnest keeps one failure among thousands, or a short pause in a long run, in sight.
	thinnest = 2.0
)

// A Chart is attempts a second over time, stacked by what came of them, over the times that the source was down.
type Chart struct {
	Bars, Downtimes []Shape
	X, Y            []string // evenly spaced labels, from the left and from the top
	Label           string
}

// A Shape is one series as an SVG path.
type Shape struct{ Class, Name, Path string }

var downtimeShapes = []Shape{
	{Class: journal.ChangePause, Name: "paused"},
	{Class: journal.ChangeCircuitOpen, Name: "circuit open"},
	{Class: journal.ChangeBlocked, Name: "blocked"},
	{Class: journal.ChangeContract, Name: "pages fail expect"},
}

// NewChart draws a timeline as it stands at now. It returns nil for one that is empty.
func NewChart(t *history.Timeline, downtimes []history.Downtime, now time.Time) *Chart {
	if len(t.Slices) == 0 {
		return nil
	}
	start, length := t.Start(), t.Width()*time.Duration(max(len(t.Slices), fewestSlices))
	downtimes = slices.Clone(downtimes)
	longest := length * 3 / 2 // a source that is still down does not squeeze out its own history
	for i, s := range downtimes {
		if s.Open || s.To.After(now) {
			downtimes[i].To = now
		}
		length = max(length, min(downtimes[i].To.Sub(start), longest))
	}
	x := func(at time.Time) float64 {
		return chartWidth * min(max(at.Sub(start).Seconds()/length.Seconds(), 0), 1)
	}

	c := &Chart{}
	for _, shape := range downtimeShapes {
		var path strings.Builder
		for _, s := range downtimes {
			if s.Kind == shape.Class {
				left := min(x(s.From), chartWidth-thinnest)
				box(&path, left, 0, max(x(s.To)-left, thinnest), chartHeight)
			}
		}
		shape.Path = path.String()
		if shape.Path != "" {
			c.Downtimes = append(c.Downtimes, shape)
		}
	}
	c.stack(t, x(start.Add(t.Width())))
	layout := time.TimeOnly
	if length > 20*time.Hour {
		layout = "Jan 2 15:04"
	}
	for i := range xLabels {
		c.X = append(c.X, start.Add(length/(xLabels-1)*time.Duration(i)).Local().Format(layout))
	}
	return c
}

func (c *Chart) stack(t *history.Timeline, step float64) {
	peak := slices.MaxFunc(t.Slices, func(a, b history.Slice) int { return a.Attempts() - b.Attempts() }).Attempts()
	rate := float64(peak) / t.Width().Seconds()
	unit, per := progress.PaceUnit(rate)
	top := roundUp(rate * per)
	c.Y = []string{fmt.Sprintf("%g%s", top, unit), fmt.Sprintf("%g%s", top/2, unit), "0"}
	c.Label = "Attempts over time, at up to " + progress.Pace(rate)

	series := []Shape{{Class: "ok", Name: "ok"}, {Class: "throttled", Name: "throttled"}, {Class: "refused", Name: "refused"}, {Class: "failed", Name: "other failures"}}
	paths := make([]strings.Builder, len(series))
	for i, s := range t.Slices {
		y := chartHeight
		for k, n := range [...]int{s.OK, s.Throttled, s.Refused, s.Failed} {
			if n > 0 {
				height := max(chartHeight*float64(n)/t.Width().Seconds()*per/top, thinnest)
				y -= height
				box(&paths[k], (float64(i)+0.1)*step, y, 0.8*step, height)
			}
		}
	}
	for k, shape := range series {
		shape.Path = paths[k].String()
		if shape.Path != "" {
			c.Bars = append(c.Bars, shape)
		}
	}
}

func box(path *strings.Builder, x, y, width, height float64) {
	fmt.Fprintf(path, "M%.1f %.1fh%.1fv%.1fh-%.1fz", x, y, width, height, width)
}

// roundUp returns a round number a little over n, whose half is round too.
func roundUp(n float64) float64 {
	scale := math.Pow(10, math.Floor(math.Log10(n)))
	for _, round := range []float64{1.2, 1.6, 2, 3, 4, 5, 6, 8, 10} {
		if round*scale > n {
			return math.Round(round*scale*1e6) / 1e6
		}
	}
	return 12 * scale
}

// shares draws a reconciliation as one bar.
func shares(c journal.Counts) (shapes []Shape) {
	counts, x := [...]int{c.Completed, c.Failed, c.Excluded, c.Deferred}, 0.0
	var widths [len(counts)]float64
	var total float64
	for i, n := range counts {
		if n > 0 {
			widths[i] = max(float64(n)/float64(c.Discovered), 0.004)
			total += widths[i]
		}
	}
	for i, class := range [...]string{"completed", "lost", "excluded", "deferred"} {
		if widths[i] > 0 {
			var path strings.Builder
			width := chartWidth * widths[i] / total
			box(&path, x, 0, width, chartHeight)
			shapes, x = append(shapes, Shape{Class: class, Path: path.String()}), x+width
		}
	}
	return shapes
}
