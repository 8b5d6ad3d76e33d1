package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
)

// A Problem is the body of a refusal. As an error, it matches the one that caused it.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// ErrUnauthorized means that a request has no token that the scheduler accepts.
var ErrUnauthorized = errors.New("unauthorized")

var (
	errForbidden = errors.New("forbidden")
	errTooLarge  = errors.New("too large")
)

var problems = []struct {
	cause  error
	code   string
	status int
}{
	{errTooLarge, "too_large", http.StatusRequestEntityTooLarge},
	{scheduler.ErrInvalid, "invalid", http.StatusBadRequest},
	{store.ErrBadKey, "invalid_key", http.StatusBadRequest},
	{ErrUnauthorized, "unauthorized", http.StatusUnauthorized},
	{errForbidden, "forbidden", http.StatusForbidden},
	{scheduler.ErrDisallowed, "robots_disallowed", http.StatusForbidden},
	{scheduler.ErrNoJob, "no_job", http.StatusNotFound},
	{scheduler.ErrNoSource, "no_source", http.StatusNotFound},
	{scheduler.ErrDamaged, "damaged", http.StatusConflict},
	{scheduler.ErrNoSchedule, "no_schedule", http.StatusNotFound},
	{store.ErrNotFound, "no_object", http.StatusNotFound},
	{scheduler.ErrConflict, "conflict", http.StatusConflict},
	{scheduler.ErrNotLeading, "unavailable", http.StatusServiceUnavailable},
	{scheduler.ErrFull, "full", http.StatusInsufficientStorage},
}

func (p *Problem) Error() string { return p.Message }

func (p *Problem) Unwrap() error {
	for _, known := range problems {
		if known.code == p.Code {
			return known.cause
		}
	}
	return nil
}

// problem is an error that matches cause, and says only its own words.
func problem(cause error, format string, args ...any) error {
	p, _ := problemOf(cause)
	p.Message = fmt.Sprintf(format, args...)
	return &p
}

// invalid marks err as the request's fault. It returns nil for nil.
func invalid(err error) error {
	var large *http.MaxBytesError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &large):
		return problem(errTooLarge, "the request's body is over %d bytes: send it in parts", large.Limit)
	}
	return problem(scheduler.ErrInvalid, "%v", err)
}

func problemOf(err error) (Problem, int) {
	for _, known := range problems {
		if errors.Is(err, known.cause) {
			return Problem{known.code, err.Error()}, known.status
		}
	}
	return Problem{"internal", err.Error()}, http.StatusInternalServerError
}

// refuse answers with err, unless it is nil.
func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if err == nil {
		return
	}
	p, code := problemOf(err)
	switch code {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
		if cause := s.Scheduler.WhyNotLeading(); cause != nil {
			p.Message += ": " + cause.Error()
		}
	case http.StatusInternalServerError:
		s.logFailure(r, err)
	}
	_ = reply(w, code, p)
}

// abort breaks the connection, so that an answer which was cut short cannot pass for a whole one.
func (s *server) abort(r *http.Request, err error) {
	s.logFailure(r, err)
	panic(http.ErrAbortHandler)
}

func (s *server) logFailure(r *http.Request, err error) {
	if r.Context().Err() == nil { // otherwise the client has only gone away
		s.Log.Error("an API request failed", "route", r.Pattern, "error", err)
	}
}
