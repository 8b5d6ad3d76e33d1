// Package api serves a scheduler over HTTP, under /v1. openapi.yaml describes it, and a test
// holds the two together.
//
// Any scheduler answers: a standby passes on to the leader whatever needs it. Every call is safe
// to repeat, so a client that gets 503, or no answer, just sends it again.
package api

import (
	"cmp"
	_ "embed" // for the description
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/heed/heed/internal/observe/traces"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
)

//go:embed openapi.yaml
var description []byte

// Options describe what an API serves.
type Options struct {
	Scheduler *scheduler.Scheduler
	Schedules Schedules // nil for none
	Store     store.Store
	Tokens    *Tokens
	Tracer    *traces.Tracer // nil if traces are off
	Log       *slog.Logger
}

type server struct{ Options }

// A handler answers a request, or returns why not before it has written anything.
type handler func(http.ResponseWriter, *http.Request) error

type route struct {
	pattern string
	handle  handler
	maxBody int64
}

// The largest bodies that are accepted.
const (
	maxJSON = 2 << 20
	maxRows = 128 << 20
	maxList = 4 << 30
)

func (s *server) routes() []route {
	return []route{
		{"GET /v1/jobs", s.onLeader(s.listJobs), 0},
		{"POST /v1/jobs", s.onLeader(s.openJob), maxJSON},
		{"GET /v1/jobs/{job}", s.onLeader(s.getJob), 0},
		{"DELETE /v1/jobs/{job}", s.onLeader(s.act(s.Scheduler.Delete)), 0},
		{"POST /v1/jobs/{job}/input", s.onLeader(s.addInput), maxList},
		{"POST /v1/jobs/{job}/rows", s.onLeader(s.addRows), maxRows},
		{"POST /v1/jobs/{job}/seal", s.onLeader(s.act(s.Scheduler.Seal)), 0},
		{"POST /v1/jobs/{job}/cancel", s.onLeader(s.act(s.Scheduler.Cancel)), 0},
		{"POST /v1/jobs/{job}/flush", s.onLeader(s.act(s.Scheduler.Flush)), 0},
		{"POST /v1/jobs/{job}/verify", s.onLeader(s.act(s.Scheduler.Verify)), 0},
		{"POST /v1/jobs/{job}/retry", s.onLeader(s.retry), 0},
		{"GET /v1/jobs/{job}/waits", s.onLeader(s.listWaits), 0},
		{"GET /v1/jobs/{job}/results", s.onLeader(s.streamResults), 0},
		{"GET /v1/jobs/{job}/objects", s.listObjects, 0},
		{"GET /v1/jobs/{job}/objects/{key...}", s.getObject, 0},
		{"PUT /v1/jobs/{job}/earlier/{index}/{object}", s.onLeader(s.putEarlier), maxEarlier},
		{"PUT /v1/jobs/{job}/baseline/{object}", s.onLeader(s.putBaseline), maxList},
		{"GET /v1/schedules", s.scheduling(s.listSchedules), 0},
		{"POST /v1/schedules", s.scheduling(s.addSchedule), maxRows},
		{"GET /v1/schedules/{schedule}", s.scheduling(s.getSchedule), 0},
		{"DELETE /v1/schedules/{schedule}", s.scheduling(s.removeSchedule), 0},
		{"POST /v1/schedules/{schedule}/run", s.scheduling(s.runSchedule), 0},
		{"GET /v1/store", s.getStore, 0},
		{"GET /v1/groups", s.onLeader(s.listGroups), 0},
		{"GET /v1/sources", s.onLeader(s.listSources), 0},
		{"GET /v1/sources/{source}", s.onLeader(s.getSource), 0},
		{"POST /v1/sources/{source}/pause", s.onLeader(s.command(scheduler.Pause)), 0},
		{"POST /v1/sources/{source}/resume", s.onLeader(s.command(scheduler.Resume)), 0},
		{"POST /v1/sources/{source}/forget", s.onLeader(s.command(scheduler.Forget)), 0},
		{"POST /v1/permits", s.onLeader(s.askPermit), maxJSON},
		{"POST /v1/permits/{permit}", s.onLeader(s.reportPermit), maxReport},
		{"GET /v1/fleet", s.onLeader(s.getFleet), 0},
		{"GET /v1/incidents", s.onLeader(s.listIncidents), 0},
		{"GET /v1/openapi.yaml", describe, 0},
	}
}

// New returns the handler of everything under /v1/.
func New(o Options) http.Handler {
	s, mux := &server{o}, http.NewServeMux()
	for _, route := range s.routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			w, r = limit(w, r, route.maxBody)
			err := cmp.Or(s.Tokens.authorize(r), validJob(r))
			if err == nil {
				err = route.handle(w, r)
			}
			s.refuse(w, r, err)
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if _, err := s.Tokens.authenticate(r); err != nil {
			s.refuse(w, r, err)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func validJob(r *http.Request) error {
	if name := r.PathValue("job"); name != "" {
		return invalid(journal.ValidName(name))
	}
	return nil
}

func describe(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(description)
	return nil
}

// readJSON reads a request's body strictly. needs is what it must at least hold, for the error.
func readJSON[T any](r *http.Request, needs string) (value T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	if bad, ok := errors.AsType[*time.ParseError](err); ok {
		return value, invalid(fmt.Errorf("%.40q is no time: want RFC 3339, such as 2030-01-31T06:00:00Z", bad.Value))
	}
	if err != nil {
		return value, invalid(fmt.Errorf("want a JSON object with %s: %w", needs, err))
	}
	return value, nil
}

// respond is reply for the result of a call that may have failed.
func respond[T any](w http.ResponseWriter, code int, value T, err error) error {
	if err != nil {
		return err
	}
	return reply(w, code, value)
}

// acknowledge answers that something is done, unless it failed with err.
func acknowledge(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// statusOf is the status of a request that creates something, or finds it there already.
func statusOf(created bool) int {
	if created {
		return http.StatusCreated
	}
	return http.StatusOK
}

// reply sends value as JSON. It returns nil, as a handler that has answered must.
func reply[T any](w http.ResponseWriter, code int, value T) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(value)
	return nil
}
