package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

func (s *server) listSources(w http.ResponseWriter, r *http.Request) error {
	return replyPage(w, r, s.Scheduler.Sources, func(s status.Source) string { return s.Name })
}

func (s *server) listGroups(w http.ResponseWriter, r *http.Request) error {
	groups, err := s.Scheduler.Groups(r.Context())
	return respond(w, http.StatusOK, Page[status.Group]{Items: append([]status.Group{}, groups...)}, err)
}

func (s *server) getSource(w http.ResponseWriter, r *http.Request) error {
	source, err := s.Scheduler.Source(r.Context(), r.PathValue("source"))
	return respond(w, http.StatusOK, source, err)
}

func (s *server) command(c scheduler.Command) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		return acknowledge(w, s.Scheduler.Command(r.Context(), r.PathValue("source"), c))
	}
}

func (s *server) listIncidents(w http.ResponseWriter, r *http.Request) error {
	troubles, troublesErr := s.Scheduler.Troubles(r.Context())
	jobs, jobsErr := s.Scheduler.Jobs(r.Context(), "", 0)
	return respond(w, http.StatusOK, Page[status.Trouble]{Items: status.Incidents(troubles, jobs, time.Now())}, cmp.Or(troublesErr, jobsErr))
}

func (s *server) getFleet(w http.ResponseWriter, r *http.Request) error {
	fleet, err := s.Scheduler.Fleet(r.Context())
	return respond(w, http.StatusOK, fleet, err)
}
