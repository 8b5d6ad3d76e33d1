package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

// Schedules is what the API asks of whoever keeps a fleet's schedules.
type Schedules interface {
	Schedules(ctx context.Context, after string, limit int) ([]status.Schedule, error)
	Schedule(ctx context.Context, name string) (status.Schedule, error)
	Add(ctx context.Context, spec status.ScheduleSpec, rows iter.Seq2[journal.Task, error]) (_ status.Schedule, created bool, err error)
	RunNow(ctx context.Context, name string, accept bool) (status.Job, error)
	Remove(ctx context.Context, name string) error
}

// A NewSchedule asks for a schedule. It has either List or Rows.
type NewSchedule struct {
	status.ScheduleSpec
	List string            `json:"list,omitzero"` // in any text form that heed reads
	Rows []json.RawMessage `json:"rows,omitempty"`
}

// scheduling makes a handler the leader's, and refuses its requests if there is no Options.Schedules.
func (s *server) scheduling(handle handler) handler {
	return s.onLeader(func(w http.ResponseWriter, r *http.Request) error {
		if s.Schedules == nil {
			return problem(scheduler.ErrNoSchedule, "this scheduler keeps no schedules")
		}
		return handle(w, r)
	})
}

func (s *server) listSchedules(w http.ResponseWriter, r *http.Request) error {
	return replyPage(w, r, s.Schedules.Schedules, func(s status.Schedule) string { return s.Name })
}

func (s *server) addSchedule(w http.ResponseWriter, r *http.Request) error {
	asked, err := readJSON[NewSchedule](r, "a name, a cron line and a list")
	if err != nil {
		return err
	}
	rows := asked.rows
	switch {
	case (asked.List == "") == (len(asked.Rows) == 0):
		return invalid(errors.New("a schedule needs one of list and rows"))
	case asked.List != "":
		rows = input.FromReader("the list", strings.NewReader(asked.List), input.Options{}).Rows()
	}
	schedule, created, err := s.Schedules.Add(r.Context(), asked.ScheduleSpec, rows)
	return respond(w, statusOf(created), schedule, err)
}

func (n NewSchedule) rows(yield func(journal.Task, error) bool) {
	for i, text := range n.Rows {
		row, err := journal.DecodeTask(text)
		if err != nil {
			err = fmt.Errorf("row %d: %w", i+1, err)
		}
		if !yield(row, err) {
			return
		}
	}
}

func (s *server) getSchedule(w http.ResponseWriter, r *http.Request) error {
	schedule, err := s.Schedules.Schedule(r.Context(), r.PathValue("schedule"))
	return respond(w, http.StatusOK, schedule, err)
}

func (s *server) removeSchedule(w http.ResponseWriter, r *http.Request) error {
	return acknowledge(w, s.Schedules.Remove(r.Context(), r.PathValue("schedule")))
}

func (s *server) runSchedule(w http.ResponseWriter, r *http.Request) error {
	text := r.URL.Query().Get("accept_changes")
	accept, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		return invalid(errors.New("accept_changes must be true or false"))
	}
	job, err := s.Schedules.RunNow(r.Context(), r.PathValue("schedule"), accept)
	return respond(w, http.StatusCreated, job, err)
}

// checkJobName keeps a job from taking a schedule's name, which stands for that schedule's latest job.
func (s *server) checkJobName(ctx context.Context, name string) error {
	if s.Schedules == nil {
		return nil
	}
	switch _, err := s.Schedules.Schedule(ctx, name); {
	case errors.Is(err, scheduler.ErrNoSchedule):
		return nil
	case err != nil:
		return err
	}
	return problem(scheduler.ErrConflict, "%s is the name of a schedule, so choose another for the job", name)
}
