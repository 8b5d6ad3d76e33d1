package history

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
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
	Method   string             `json:"method,omitzero"`
	Location string             `json:"location,omitzero"`
	Trace    string             `json:"trace_url,omitzero"`

	Screenshot bodies.Ref `json:"-"`
}

// Link sets Trace from a config's trace_url, if the task has a trace.
func (s *Story) Link(traceURL string) {
	s.Trace = status.TraceLink(traceURL, s.Result.TraceID)
}

// Await gives a deferred task the wait of its source, which says more than its last attempt does.
func (s *Story) Await(code, reason string, until time.Time) {
	if r := &s.Result; r.Outcome == tasks.Deferred {
		r.Code, r.Reason = code, reason
		r.NextAt = clock.Later(r.NextAt, until)
	}
}

// FoundOn is the id of the page that led to the task, or empty if it was listed.
func (s *Story) FoundOn() string {
	if s.Result.Parent == (tasks.ID{}) {
		return ""
	}
	return s.Result.Parent.String()
}

// stories gathers the stories of the tasks that it wants.
type stories struct {
	job   string
	wants func(id tasks.ID, url string) bool
	tally journal.Tally // of those tasks
	list  []*Story
	byID  map[tasks.ID]*Story
}

func newStories(job string, wants func(tasks.ID, string) bool) *stories {
	return &stories{job: job, wants: wants, byID: map[tasks.ID]*Story{}}
}

// read gathers the stories from the rows and the events that hold a clue.
func (s *stories) read(ctx context.Context, input journal.List, snapshot *journal.Snapshot, clues journal.Clues) error {
	for row, err := range input.Search(ctx, clues) {
		if err != nil {
			return err
		}
		s.task(row.Task)
	}
	// A checkpoint knows a listed task only by its id, so those are clues too.
	listed := len(s.list)
	if err := s.readEvents(ctx, snapshot, append(s.clues(), clues...)); err != nil || len(s.list) == listed {
		return err
	}
	// The same goes for a found task, whose id has only now come to light.
	clues, s.tally = s.clues(), journal.Tally{}
	for _, story := range s.list {
		*story = Story{
			Result: pending(story.Result.ID, story.Result.URL, story.Result.Source), Attempts: []delivery.Attempt{},
			Method: story.Method, Location: story.Location,
		}
	}
	return s.readEvents(ctx, snapshot, clues)
}

func (s *stories) clues() (clues journal.Clues) {
	for id := range s.byID {
		clues = append(clues, journal.ClueToID(id))
	}
	return clues
}

func (s *stories) readEvents(ctx context.Context, snapshot *journal.Snapshot, clues journal.Clues) error {
	for e, err := range snapshot.Search(ctx, clues) {
		if err != nil {
			return err
		}
		s.event(e)
	}
	return nil
}

// story returns the story of a task that is wanted, or nil.
func (s *stories) story(id tasks.ID, url, source string) *Story {
	if story := s.byID[id]; story != nil || len(s.list) == MaxStories || !s.wants(id, url) {
		return story
	}
	story := &Story{Result: pending(id, url, source), Attempts: []delivery.Attempt{}}
	s.byID[id], s.list = story, append(s.list, story)
	return story
}

// task is story for a whole task, which also tells what sets it apart from others with its URL.
func (s *stories) task(t journal.Task) *Story {
	story := s.story(t.ID, t.URL, t.Source)
	if story != nil {
		story.Method, story.Location = cmp.Or(t.Method, http.MethodGet), t.Location
	}
	return story
}

func pending(id tasks.ID, url, source string) delivery.Result {
	return delivery.Pending(journal.Task{ID: id, Source: source, Task: tasks.Task{URL: url}})
}

// storyOf returns the story that an event belongs to, or nil if its task is not one that is wanted.
func (s *stories) storyOf(e journal.Event) *Story {
	switch {
	case e.Attempt != nil:
		return s.story(e.Attempt.ID, e.Attempt.URL, e.Attempt.Source)
	case e.End != nil:
		return s.task(e.End.Task)
	case e.Found != nil:
		return s.task(*e.Found)
	case e.Reopen != nil:
		return s.byID[e.Reopen.ID]
	}
	return nil
}

func (s *stories) event(e journal.Event) {
	story := s.storyOf(e)
	if story == nil {
		return
	}
	counts := s.tally.Add(e)
	if !counts {
		return
	}
	switch {
	case e.Attempt != nil:
		a := delivery.AttemptOf(e.Attempt)
		a.Evidence = s.path(a.Ref)
		story.Attempts = append(story.Attempts[max(0, len(story.Attempts)-MaxAttempts+1):], a)
		r := &story.Result
		r.Class, r.Status, r.Attempts, r.NextAt = a.Class, a.Status, a.Attempt, a.NextAt
		r.Code, r.Reason = cmp.Or(a.Code, r.Code), cmp.Or(a.Reason, r.Reason)
		r.TraceID = cmp.Or(e.Attempt.TraceID, r.TraceID)
	case e.End != nil:
		r := delivery.ResultOf(e.End)
		if r.Outcome == tasks.Completed {
			r.Body = s.path(r.Ref)
		} else {
			r.Evidence = s.path(r.Ref)
		}
		r.Screenshot = s.path(e.End.Answer.Screenshot)
		story.Result, story.Screenshot = r, e.End.Answer.Screenshot
	case e.Found != nil:
		story.Result.Parent = cmp.Or(story.Result.Parent, e.Found.Parent)
	case e.Reopen != nil:
		old := story.Result
		story.Result, story.Screenshot = pending(old.ID, old.URL, old.Source), ""
		story.Result.Attempts, story.Result.TraceID, story.Result.Parent = old.Attempts, old.TraceID, old.Parent
	}
}

// path is empty for no body, and for a reference that is damaged.
func (s *stories) path(ref bodies.Ref) string {
	place, err := ref.Place(s.job)
	if err != nil {
		return ""
	}
	return place.Path
}
