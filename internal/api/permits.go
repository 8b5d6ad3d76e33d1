package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/heed/heed/internal/api/client/permits"
	"github.com/heed/heed/internal/base/clock"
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
	defer s.Tracer.Asked(time.Now(), r.Header.Get("Traceparent"))
	ask, err := readJSON[permit.Ask](r, "a request")
	if err != nil {
		return err
	}
	grant, err := Permits{Scheduler: s.Scheduler}.ask(r.Context(), ask)
	if wait, ok := errors.AsType[*permit.NoTurn](err); ok {
		w.Header().Set("Retry-After", strconv.FormatInt((wait.RetryAfterMS+999)/1000, 10))
		return reply(w, http.StatusTooManyRequests, wait)
	}
	return respond(w, http.StatusCreated, grant, err)
}

func (s *server) reportPermit(w http.ResponseWriter, r *http.Request) error {
	report, err := readJSON[permit.Report](r, "a request")
	if err != nil {
		return err
	}
	result, err := Permits{Scheduler: s.Scheduler}.report(r.PathValue("permit"), report)
	return respond(w, http.StatusOK, result, err)
}

// Permits is what stands behind /v1/permits. A program with a scheduler in its own process uses it
// as its [permits.Issuer], with no HTTP in between.
type Permits struct {
	Scheduler *scheduler.Scheduler
	// Trusted lets a local fleet fetch the robots.txt of a private host that a permit is asked for.
	Trusted bool
}

// Ask waits for a turn.
func (p Permits) Ask(ctx context.Context, ask permit.Ask) (permit.Grant, error) {
	grant, err := p.ask(ctx, ask)
	return grant, asIssuersError(err)
}

// Report says what came of a permit.
func (p Permits) Report(_ context.Context, id string, report permit.Report) (permit.Ruling, error) {
	result, err := p.report(id, report)
	return result, asIssuersError(err)
}

// asIssuersError gives the error that a client would have made of the API's answer.
func asIssuersError(err error) error {
	if _, waits := errors.AsType[*permit.NoTurn](err); waits || err == nil {
		return err
	}
	p, code := problemOf(err)
	return &permits.Failure{Code: p.Code, Message: p.Message, Passing: code >= http.StatusInternalServerError}
}

func (p Permits) ask(ctx context.Context, ask permit.Ask) (permit.Grant, error) {
	asked, err := readAsk(ask, p.Scheduler.Config())
	if err != nil {
		return permit.Grant{}, invalid(err)
	}
	asked.Trusted = p.Trusted
	granted, err := p.Scheduler.Permit(ctx, asked)
	if wait, ok := errors.AsType[*scheduler.WaitError](err); ok {
		return permit.Grant{}, noTurn(wait.Wait)
	}
	if err != nil {
		return permit.Grant{}, err
	}
	if gone := ctx.Err(); gone != nil {
		err := p.Scheduler.Redeem(granted.ID, asked.URL, ticket.Report{Verdict: classify.JudgeError(gone)})
		return permit.Grant{}, cmp.Or(err, gone)
	}
	timeout := clock.Milliseconds(asked.Life - reportGrace)
	return permit.Grant{ID: granted.ID, Source: granted.Source, TimeoutMS: timeout, Expires: granted.Expires}, nil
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

func noTurn(wait status.Wait) *permit.NoTurn {
	after := clock.Milliseconds(max(time.Until(wait.Until), soonest))
	return &permit.NoTurn{
		Source: wait.Source, Class: waitClasses[wait.Code], Code: wait.Code, Message: wait.Reason, Until: wait.Until, RetryAfterMS: after,
	}
}

func (p Permits) report(id string, report permit.Report) (permit.Ruling, error) {
	result, facts, err := rule(p.Scheduler.Config(), report, rand.Float64())
	if err != nil {
		return permit.Ruling{}, invalid(err)
	}
	// A wait cannot be put off until the body has been read.
	if report.Reading && result.Decision == permit.Accept && facts.Verdict.Wait == 0 {
		p.Scheduler.Reading(id, report.Bytes)
		result.Permit = permit.Open
		return result, nil
	}
	switch err := p.Scheduler.Redeem(id, report.Request.URL, facts); {
	case err == nil:
		result.Permit = permit.Redeemed
	case errors.Is(err, scheduler.ErrNoPermit):
		result.Permit = permit.Unknown
	default: // a second report will be judged all the same
		return permit.Ruling{}, problem(scheduler.ErrNotLeading, "the report could not be recorded: %v", err)
	}
	return result, nil
}
