// Package alert tells a webhook once when an incident begins, and once when it is over.
//
// It is level-triggered: it compares what the scheduler says is wrong with the incidents that it
// knows of. Each incident is an object in the store until the hook has taken both of its alerts, so
// they outlast a restart and a hook that is down. Delivery is at least once: a scheduler that dies
// between the hook's answer and its own note of it repeats that alert, under the same incident.
//
// A trouble that is merely no longer listed is not over, since a scheduler that has just taken over
// has yet to find most of them again. It is over once its source has served a task, or has no work.
package alert

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/classify"
)

// The kinds of alert that this package treats apart.
const (
	DeadlineAtRisk = status.DeadlineAtRisk
	Recovered      = "recovered"
)

// An Alert is the body of one POST.
type Alert struct {
	Kind      string         `json:"kind"`
	Was       string         `json:"was,omitzero"` // the kind of the incident that has recovered
	Incident  string         `json:"incident"`
	Source    string         `json:"source,omitzero"`
	Route     string         `json:"route,omitzero"`
	Class     classify.Class `json:"class,omitzero"`
	Reason    string         `json:"reason"`
	Jobs      []string       `json:"jobs,omitempty"`
	Queued    int            `json:"queued"`
	FirstSeen time.Time      `json:"first_seen"`
	LastSeen  time.Time      `json:"last_seen"`
	NextProbe time.Time      `json:"next_probe,omitzero"`
	Sample    Sample         `json:"sample,omitzero"`
	Text      string         `json:"text,omitzero"` // all of it in words, for chat hooks
	// Ending is set for job_finished and coverage_fell.
	*Ending
}

// A Sample is one failed request that stands for many.
type Sample struct {
	URL    string `json:"url,omitzero"`
	Status int    `json:"status,omitzero"`
	// Evidence is a path in a local run's delivery, or the URL of the part of a fleet's store
	// that holds the body from EvidenceOffset on.
	Evidence       string `json:"evidence,omitzero"`
	EvidenceOffset int64  `json:"evidence_offset,omitzero"`
	EvidenceLength int64  `json:"evidence_length,omitzero"`
	TraceID        string `json:"trace_id,omitzero"`
	TraceURL       string `json:"trace_url,omitzero"`
}

// kinds has what stands in for a sample that a new scheduler lacks.
var kinds = map[string]struct {
	reason string
	class  classify.Class
}{
	journal.ChangeCircuitOpen: {"its requests kept failing", classify.Server},
	journal.ChangeBlocked:     {"it refused requests that it used to serve", classify.Refused},
	status.Throttled:          {"it asked for a long wait", classify.Throttled},
	journal.ChangeContract:    {"pages kept failing expect", classify.Invalid},
	journal.ChangeAuthFailed:  {"the login failed", classify.Auth},
	journal.ChangeQuarantine:  {"the route kept failing", classify.Route},
}

// describe brings an alert up to date with its trouble.
func (a *Alert) describe(t status.Trouble, now time.Time) {
	usual := kinds[t.Kind]
	a.Kind, a.Source, a.Route, a.Jobs, a.Queued = t.Kind, t.Source, t.Route, t.Jobs, t.Queued
	a.Class, a.Reason = cmp.Or(t.Sample.Class, a.Class, usual.class), cmp.Or(t.Reason, a.Reason, usual.reason)
	a.FirstSeen, a.LastSeen, a.NextProbe = cmp.Or(a.FirstSeen, t.Since, now).UTC(), now.UTC(), time.Time{}
	if t.NextProbe.After(now) {
		a.NextProbe = t.NextProbe.UTC()
	}
}

func newSample(s status.Sample, traceURL string, locate func(key string) string) Sample {
	sample := Sample{URL: weburl.Scrub(s.URL), Status: s.Status, TraceID: s.TraceID, TraceURL: status.TraceLink(traceURL, s.TraceID)}
	switch place, err := s.Evidence.Place(s.Job); {
	case err != nil:
	case place.Key == "":
		sample.Evidence = place.Path
	default:
		sample.Evidence, sample.EvidenceOffset, sample.EvidenceLength = locate(place.Key), place.Offset, place.Size
	}
	return sample
}

func (a Alert) words() string {
	subject := a.Source
	if status.OfJob(cmp.Or(a.Was, a.Kind)) {
		subject = "job " + strings.Join(a.Jobs, ", ")
	}
	if a.Kind == Recovered {
		lasted := a.LastSeen.Sub(a.FirstSeen).Round(time.Second)
		return plain(fmt.Sprintf("heed: the incident at %s (%s) is over after %s: %s.", subject, a.Was, lasted, a.Reason))
	}
	text := fmt.Sprintf("heed: %s %s: %s. Tasks waiting: %d.", subject, status.Headline(a.Kind), a.Reason, a.Queued)
	if !a.NextProbe.IsZero() {
		text += " Next try: " + a.NextProbe.Format(time.RFC3339) + "."
	}
	if advice := status.Advice(a.Kind); advice != "" {
		text += " " + advice
	}
	if a.Sample.URL != "" {
		text += " Example: " + a.Sample.URL
	}
	if a.Sample.TraceURL != "" {
		text += " Trace: " + a.Sample.TraceURL
	}
	return plain(text)
}
