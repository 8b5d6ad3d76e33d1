package journal

import (
	"cmp"

	"github.com/heed/heed/pkg/tasks"
)

// The decisions that an Attempt can record.
const (
	DecisionComplete = "complete"
	DecisionRetry    = "retry"
	DecisionHold     = "hold"
	DecisionFail     = "fail"
	DecisionExclude  = "exclude"
)

// A Step is what a scheduler needs of an event: how it moves one task. It leaves out what was fetched,
// so it is a tenth of the size. An attempt and the ending that follows it make one step.
type Step struct {
	ID    tasks.ID `json:"id"`
	Round int      `json:"round,omitzero"`

	Found    *Task    `json:"found,omitzero"`
	Reopened bool     `json:"reopened,omitzero"` // Round is the new one
	Attempt  int      `json:"attempt,omitzero"`  // the number of one that was made
	Waiting  *Attempt `json:"waiting,omitzero"`  // all of that attempt, if the task went on

	Outcome  tasks.Outcome `json:"outcome,omitzero"`
	FinalURL string        `json:"final_url,omitzero"` // if the attempt was redirected
	Findings *Findings     `json:"findings,omitempty"` // of an ending, if it has any
}

// Findings are what an End adds to its job's frontier and warnings.
type Findings struct {
	Code       string `json:"code,omitempty"`
	ListingEnd string `json:"listing_end,omitempty"`
	Coverage
	Crawled
}

// findingsOf returns nil for a listed page that no rule has read, as most are.
func findingsOf(e *End) *Findings {
	c := &e.Answer.Coverage
	if e.ListingEnd == "" && e.Task.Trail == (Trail{}) && len(c.Fields)+len(c.Matched)+len(c.Warnings) == 0 {
		return nil
	}
	return &Findings{Code: e.Code, ListingEnd: e.ListingEnd, Coverage: *c, Crawled: e.Crawled}
}

// AppendSteps adds the steps that events make.
func AppendSteps(steps []Step, events ...Event) []Step {
	for _, e := range events {
		switch {
		case e.Found != nil:
			steps = append(steps, Step{ID: e.Found.ID, Found: e.Found})
		case e.Reopen != nil:
			steps = append(steps, Step{ID: e.Reopen.ID, Round: e.Reopen.Round, Reopened: true})
		case e.Attempt != nil:
			step := Step{ID: e.Attempt.ID, Round: e.Attempt.Round, Attempt: e.Attempt.Number}
			if hops := e.Attempt.Redirects; len(hops) > 0 {
				step.FinalURL = hops[len(hops)-1]
			}
			if d := e.Attempt.Decision; d == DecisionRetry || d == DecisionHold {
				step.Waiting = e.Attempt
			}
			steps = append(steps, step)
		case e.End != nil:
			steps = appendEnd(steps, e.End)
		}
	}
	return steps
}

func appendEnd(steps []Step, e *End) []Step {
	step := Step{ID: e.Task.ID, Round: e.Round, Outcome: e.Outcome, Findings: findingsOf(e)}
	if e.Outcome == tasks.Completed && e.Answer.FinalURL != e.Task.URL {
		step.FinalURL = e.Answer.FinalURL
	}
	if len(steps) > 0 {
		if last := &steps[len(steps)-1]; last.ID == step.ID && last.Round == step.Round && last.Attempt > 0 && last.Outcome == "" {
			step.Attempt, step.FinalURL, steps = last.Attempt, cmp.Or(step.FinalURL, last.FinalURL), steps[:len(steps)-1]
		}
	}
	return append(steps, step)
}
