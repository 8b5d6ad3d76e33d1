package history

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

const (
	// MaxStories is how many of the tasks that share a URL are told of.
	MaxStories = 20
	// MaxAttempts is how many of a task's attempts are told of: the latest.
	MaxAttempts = 200
)

// A Story is all that happened to one task. Its bodies and evidence are named by their paths in a delivery.
type Story struct {
	Result   delivery.Result    `json:"result"`
	Attempts []delivery.Attempt `json:"attempts"`
	Trace    string             `json:"trace_url,omitzero"`

	Screenshot bodies.Ref `json:"-"`
}

// Link sets Trace from a config's trace_url, if the task has a trace.
func (s *Story) Link(traceURL string) {
	if s.Result.TraceID != "" {
		s.Trace = strings.ReplaceAll(traceURL, "{id}", s.Result.TraceID)
	}
}

// Await gives a deferred task the wait of its source, which says more than its last attempt does.
func (s *Story) Await(code, reason string, until time.Time) {
	if r := &s.Result; r.Outcome == tasks.Deferred {
		if r.Code, r.Reason = code, reason; until.After(r.NextAt) {
			r.NextAt = until
		}
	}
}

// FoundOn is the id of the page that led to the task, or empty if it was listed.
func (s *Story) FoundOn() string {
	if s.Result.Parent == (tasks.ID{}) {
		return ""
	}
	return s.Result.Parent.String()
}

// Find tells the story of the task with an id, or of those with a URL, which may be written as in a
// list or as in a delivery. It reads the whole journal. A task that has not ended is deferred, for
// the reason of its last attempt.
func Find(ctx context.Context, from store.Reader, job, query string) ([]*Story, error) {
	snapshot, err := journal.TakeSnapshot(ctx, from, job)
	if err != nil {
		return nil, err
	}
	s := newSearch(job, query)
	for e, err := range snapshot.Events(ctx) {
		if err != nil {
			return nil, err
		}
		s.event(e)
	}
	if len(s.stories) > 0 {
		return s.stories, nil
	}
	for row, err := range journal.Rows(ctx, from, job) {
		if err != nil {
			return nil, err
		}
		s.story(row.ID, row.URL, row.Source)
	}
	return s.stories, nil
}

type search struct {
	job     string
	id      tasks.ID // zero if the query is no id
	urls    [2]string
	tally   journal.Tally // of the tasks that match
	stories []*Story
	byID    map[tasks.ID]*Story
}

func newSearch(job, query string) *search {
	query = strings.TrimSpace(query)
	s := &search{job: job, byID: map[tasks.ID]*Story{}}
	s.id, _ = tasks.ParseID(query)
	s.urls = [2]string{plain(query), plain("https://" + query)}
	return s
}

// plain is a URL less what does not tell one page from another to a person.
func plain(url string) string {
	url, _, _ = strings.Cut(url, "#")
	if strings.Count(url, "/") == len("///") && !strings.Contains(url, "?") {
		url = strings.TrimSuffix(url, "/")
	}
	return weburl.Redact(url)
}

// story returns the story of a task that matches, or nil.
func (s *search) story(id tasks.ID, url, source string) *Story {
	if story := s.byID[id]; story != nil || len(s.stories) == MaxStories {
		return story
	}
	if given := plain(url); id != s.id && given != s.urls[0] && given != s.urls[1] {
		return nil
	}
	story := &Story{Result: pending(id, url, source), Attempts: []delivery.Attempt{}}
	s.byID[id], s.stories = story, append(s.stories, story)
	return story
}

func pending(id tasks.ID, url, source string) delivery.Result {
	return delivery.Pending(journal.Task{ID: id, Source: source, Task: tasks.Task{URL: url}})
}

func (s *search) event(e journal.Event) {
	switch {
	case e.Attempt != nil:
		if story := s.story(e.Attempt.ID, e.Attempt.URL, e.Attempt.Source); story != nil && s.tally.Add(e) {
			a := delivery.AttemptOf(e.Attempt)
			a.Evidence = s.path(a.Ref)
			story.Attempts = append(story.Attempts[max(0, len(story.Attempts)-MaxAttempts+1):], a)
			r := &story.Result
			r.Class, r.Status, r.Attempts, r.NextAt = a.Class, a.Status, a.Attempt, a.NextAt
			r.Code, r.Reason = cmp.Or(a.Code, r.Code), cmp.Or(a.Reason, r.Reason)
			r.TraceID = cmp.Or(e.Attempt.TraceID, r.TraceID)
		}
	case e.End != nil:
		if story := s.story(e.End.Task.ID, e.End.Task.URL, e.End.Task.Source); story != nil && s.tally.Add(e) {
			r := delivery.ResultOf(e.End)
			if r.Outcome == tasks.Completed {
				r.Body = s.path(r.Ref)
			} else {
				r.Evidence = s.path(r.Ref)
			}
			r.Screenshot = s.path(e.End.Answer.Screenshot)
			story.Result, story.Screenshot = r, e.End.Answer.Screenshot
		}
	case e.Found != nil:
		if story := s.story(e.Found.ID, e.Found.URL, e.Found.Source); story != nil {
			story.Result.Parent = cmp.Or(story.Result.Parent, e.Found.Parent)
		}
	case e.Reopen != nil:
		if story := s.byID[e.Reopen.ID]; story != nil && s.tally.Add(e) {
			old := story.Result
			story.Result, story.Screenshot = pending(old.ID, old.URL, old.Source), ""
			story.Result.Attempts, story.Result.TraceID, story.Result.Parent = old.Attempts, old.TraceID, old.Parent
		}
	}
}

// path is empty for no body, and for a reference that is damaged.
func (s *search) path(ref bodies.Ref) string {
	place, err := ref.Place(s.job)
	if err != nil {
		return ""
	}
	return place.Path
}
