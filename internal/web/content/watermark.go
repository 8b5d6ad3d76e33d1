package content

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
)

// A Marker puts watermarks into the requests of a job's list.
type Marker struct {
	config *config.Config
	job    *config.JobRules
	needed bool
}

// NewMarker returns a Marker for a job, whose rules may be nil.
func NewMarker(c *config.Config, job *config.JobRules) Marker {
	has := func(r *config.Rules) bool { return r.Watermark != nil }
	return Marker{c, job, c.AnyRules(has) || job.AnyRules(has)}
}

// Needed reports whether any rules have a watermark.
func (m Marker) Needed() bool { return m.needed }

// Apply ties a listed task to its watermark, if its rules have one, and moves its Mark into its request.
func (m Marker) Apply(t *journal.Task) {
	mark := t.Mark
	t.Mark = nil
	if !m.needed {
		return
	}
	p := policyAt(m.config, m.job, t.URL, false)
	rule := p.Watermark
	if rule == nil || !p.Extracts(rule.Field) {
		return
	}
	v := value{text: rule.Start}
	if mark != nil && mark.Field == rule.Field && json.Valid(mark.Value) {
		v = jsonValue(gjson.ParseBytes(mark.Value))
	} else if json.Valid([]byte(rule.Start)) && gjson.Parse(rule.Start).Type == gjson.Number {
		v.raw = rule.Start
	}
	t.Trail.Watermark = journal.Watermarked{Request: t.Task.ID(), Field: rule.Field, Sent: v.text != ""}
	if v.text == "" {
		return
	}
	if err := slot(rule.Slot).set(&t.Task, v); err != nil {
		t.Problem = "watermark: " + err.Error()
	}
}

// passWatermark ties what a page leads to to the page's own watermark.
func (f *Findings) passWatermark(w journal.Watermarked) {
	for i := range f.Links {
		f.Links[i].Trail.Watermark = w
	}
	if f.Next != nil {
		f.Next.Trail.Watermark = w
	}
}
