package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/classify"
)

func (s *server) listJobs(w http.ResponseWriter, r *http.Request) error {
	return replyPage(w, r, s.Scheduler.Jobs, func(j status.Job) string { return j.Name })
}

func (s *server) openJob(w http.ResponseWriter, r *http.Request) error {
	spec, err := readJSON[Spec](r, "a name")
	if err == nil {
		err = s.checkJobName(r.Context(), spec.Name)
	}
	if err != nil {
		return err
	}
	job, created, err := s.Scheduler.Open(r.Context(), scheduler.Spec{Name: spec.Name, Rules: spec.Rules, Since: spec.Since, Deadline: spec.Deadline, Priority: spec.Priority})
	return respond(w, statusOf(created), job, err)
}

func (s *server) getJob(w http.ResponseWriter, r *http.Request) error {
	job, err := s.Scheduler.Job(r.Context(), r.PathValue("job"))
	return respond(w, http.StatusOK, job, err)
}

// act serves something that is done to a job, and has no answer.
func (s *server) act(do func(ctx context.Context, job string) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		return acknowledge(w, do(r.Context(), r.PathValue("job")))
	}
}

func (s *server) retry(w http.ResponseWriter, r *http.Request) error {
	f := scheduler.Filter{Source: r.URL.Query().Get("source"), Class: classify.Class(r.URL.Query().Get("class"))}
	if f.Class != "" && !slices.Contains(classify.Classes(), f.Class) {
		return invalid(fmt.Errorf("%.40q is no class: want one of %v", f.Class, classify.Classes()))
	}
	n, err := s.Scheduler.Retry(r.Context(), r.PathValue("job"), f)
	return respond(w, http.StatusOK, Retried{n}, err)
}

func (s *server) listWaits(w http.ResponseWriter, r *http.Request) error {
	waits, err := s.Scheduler.Waits(r.Context(), r.PathValue("job"))
	return respond(w, http.StatusOK, Page[status.Wait]{Items: append([]status.Wait{}, waits...)}, err)
}
