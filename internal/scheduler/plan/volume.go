package plan

import (
	"fmt"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/ratelimit"
)

const (
	// A block teaches a cap only if this many requests were served before it.
	servedToLearn = 50
	capShare      = 0.8
	capLife       = 24 * time.Hour
	confirmedLife = 30 * 24 * time.Hour
)

// volume mirrors the count of requests that the gate keeps, so that it outlives Redis.
type volume struct {
	setting config.Volume
	window  *ratelimit.Window
	learned VolumeCap
	counted int  // in this term
	kept    bool // in notes, however little
}

// A VolumeCap is a volume budget that was learned from a block.
type VolumeCap struct {
	Requests int           `json:"requests"`
	Span     time.Duration `json:"span"`
	Until    time.Time     `json:"until"`
}

// Budget is the requests that a source with this cap and setting may be sent in each window, or 0 for no bound.
func (c VolumeCap) Budget(v config.Volume, now time.Time) int {
	switch {
	case !v.Auto:
		return v.Limit
	case !now.Before(c.Until):
		return 0
	case v.Window < c.Span:
		return max(1, int(float64(c.Requests)*v.Window.Seconds()/c.Span.Seconds()))
	}
	return c.Requests
}

func newVolume(setting config.Volume, n Note) volume {
	return volume{setting: setting, window: copyWindow(n.Volume, setting.Window), learned: n.VolumeCap, kept: n.Volume != nil}
}

func (v *volume) configure(setting config.Volume) {
	v.setting, v.window = setting, copyWindow(v.window, setting.Window)
}

// forget drops the learned cap. The count stays.
func (v *volume) forget() { v.learned = VolumeCap{} }

// keep has the count written to the source's note, however small it is.
func (v *volume) keep() { v.kept = true }

func (v *volume) count(at time.Time, n int) {
	v.window.Add(at, n)
	v.counted += n
}

func (v *volume) limit(now time.Time) int { return v.learned.Budget(v.setting, now) }

// learn takes the volume that led up to a block, less a margin, as the cap. A second such block confirms
// it, and it then lasts longer. It says what it learned, if anything.
func (v *volume) learn(now time.Time, spent, served int) (lesson string) {
	if !v.setting.Auto || served < servedToLearn || spent < servedToLearn {
		return ""
	}
	life := capLife
	if old := v.learned; !old.Until.IsZero() && now.Sub(old.Until) < confirmedLife {
		life = confirmedLife
	}
	v.learned = VolumeCap{Requests: int(capShare * float64(spent)), Span: v.setting.Window, Until: now.Add(life)}
	return fmt.Sprintf("the block came after %d requests in %s, so the budget is now %d; `heed source forget` drops it",
		spent, v.learned.Span, v.learned.Requests)
}

// copyWindow returns a window of some span with the counts of old, which may be nil.
func copyWindow(old *ratelimit.Window, span time.Duration) *ratelimit.Window {
	w := ratelimit.NewWindow(span)
	if old != nil {
		for _, b := range old.Buckets() {
			w.Add(b.End.Add(-1), b.Count)
		}
	}
	return w
}
