package api

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	maxReport = 4 << 20

	usualWait   = 20 * time.Second
	longestWait = 50 * time.Second // under stallTimeout, for which a standby waits on the leader
	// longestTimeout bounds how long a program that has died keeps a slot.
	longestTimeout = time.Hour
	// reportGrace is how long a permit outlives its timeout, so that the timeout can be reported.
	reportGrace = 3 * time.Second
	// soonest keeps a caller that does not wait from spinning.
	soonest = 100 * time.Millisecond
)

// waitClasses has the class of the answers that lead to each kind of wait.
var waitClasses = map[string]classify.Class{
	"paused": classify.Throttled, "circuit_open": classify.Server, "blocked": classify.Refused,
}

func (s *server) askPermit(w http.ResponseWriter, r *http.Request) error {
	ask, err := readJSON[permit.Ask](r, "a request")
	if err != nil {
		return err
	}
	asked, err := readAsk(ask, s.Scheduler.Config())
	if err != nil {
		return invalid(err)
	}
	p, err := s.Scheduler.Permit(r.Context(), asked)
	if wait, ok := errors.AsType[*scheduler.WaitError](err); ok {
		return noTurn(w, wait.Wait)
	}
	if err != nil {
		return err
	}
	if gone := r.Context().Err(); gone != nil {
		return s.Scheduler.Redeem(r.Context(), p.ID, asked.URL, ticket.Report{Verdict: classify.JudgeError(gone)})
	}
	timeout := permit.Milliseconds(asked.Life - reportGrace)
	return reply(w, http.StatusCreated, permit.Grant{ID: p.ID, Source: p.Source, TimeoutMS: timeout, Expires: p.Expires})
}

func readAsk(ask permit.Ask, c *config.Config) (asked scheduler.PermitRequest, err error) {
	request, err := readRequest(ask.Request)
	wait := *cmp.Or(ask.WaitMS, new(usualWait.Milliseconds()))
	switch {
	case err != nil:
		return asked, err
	case wait < 0 || wait > longestWait.Milliseconds():
		return asked, fmt.Errorf("wait_ms: want 0 to %d", longestWait.Milliseconds())
	case ask.TimeoutMS < 0 || ask.TimeoutMS > longestTimeout.Milliseconds():
		return asked, fmt.Errorf("timeout_ms: want 0 to %d", longestTimeout.Milliseconds())
	}
	timeout := cmp.Or(time.Duration(ask.TimeoutMS)*time.Millisecond, c.Policy(c.SourceOf(request.URL)).Timeout.Total)
	return scheduler.PermitRequest{
		URL: request.Task.URL, Method: request.Task.Method, Retry: request.Retry(),
		Life: timeout + reportGrace, Patience: time.Duration(wait) * time.Millisecond,
	}, nil
}

func noTurn(w http.ResponseWriter, wait status.Wait) error {
	after := permit.Milliseconds(max(time.Until(wait.Until), soonest))
	w.Header().Set("Retry-After", strconv.FormatInt((after+999)/1000, 10))
	return reply(w, http.StatusTooManyRequests, permit.NoTurn{
		Source: wait.Source, Class: waitClasses[wait.Code], Code: wait.Code, Message: wait.Reason, Until: wait.Until, RetryAfterMS: after,
	})
}

func (s *server) reportPermit(w http.ResponseWriter, r *http.Request) error {
	report, err := readJSON[permit.Report](r, "a request")
	if err != nil {
		return err
	}
	result, facts, err := rule(s.Scheduler.Config(), report, rand.Float64())
	if err != nil {
		return invalid(err)
	}
	// A wait cannot be put off until the body has been read.
	if report.Reading && result.Decision == permit.Accept && facts.Verdict.Wait == 0 {
		result.Permit = permit.Open
		return reply(w, http.StatusOK, result)
	}
	switch err := s.Scheduler.Redeem(r.Context(), r.PathValue("permit"), report.Request.URL, facts); {
	case err == nil:
		result.Permit = permit.Redeemed
	case errors.Is(err, scheduler.ErrNoPermit):
		result.Permit = permit.Unknown
	default: // a second report will be judged all the same
		return problem(scheduler.ErrNotLeading, "the report could not be recorded: %v", err)
	}
	return reply(w, http.StatusOK, result)
}
