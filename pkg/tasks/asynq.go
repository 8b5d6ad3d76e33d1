package tasks

import (
	"fmt"
	"time"

	json "github.com/goccy/go-json"
	"github.com/hibiken/asynq"
)

// TypeFetch is the type of the Asynq task that brings a worker its requests.
// One task has all the tickets that were released to the worker together, and
// is active until the last of them has been reported.
const TypeFetch = "heed:tickets"

// fetchFormat is the version of the payload.
const fetchFormat = 1

// A Ticket is leave to send one request, between SendAt and Expires, if its
// source's limits allow. A fleet's tickets have further fields, which are
// private to it; read as a Ticket they show what a worker has in hand.
type Ticket struct {
	Token   string    `json:"token"` // names this release of the request, and is never used again
	SendAt  time.Time `json:"at"`
	Expires time.Time `json:"expires"`
	Source  string    `json:"source"`         // whose limits the request must pass
	Retry   bool      `json:"retry,omitzero"` // it draws on the retry budget
	Probe   bool      `json:"probe,omitzero"` // it tests whether the source has recovered
	// Traceparent is the W3C trace context of the attempt, if that is traced. It is not among the
	// Asynq task's headers, since each ticket belongs to another trace.
	Traceparent string `json:"traceparent,omitzero"`
	Task        Task   `json:"task"`
}

type fetchPayload[T any] struct {
	Format  int `json:"format"`
	Tickets []T `json:"tickets"`
}

// NewFetch returns an Asynq task of type [TypeFetch]. T is [Ticket], or a type
// whose JSON adds to a Ticket's.
//
// Asynq never retries it. Asynq's delays are whole seconds and may end early,
// and it takes two minutes to notice a dead worker, so a retry is a new ticket,
// at the time that [Policy.Decide] gives.
func NewFetch[T any](tickets []T) (*asynq.Task, error) {
	payload, err := json.Marshal(fetchPayload[T]{fetchFormat, tickets})
	if err != nil {
		return nil, fmt.Errorf("writing tickets: %w", err)
	}
	return asynq.NewTask(TypeFetch, payload, asynq.MaxRetry(0)), nil
}

// ParseFetch reads the payload of a task of type [TypeFetch].
func ParseFetch[T any](payload []byte) ([]T, error) {
	var p fetchPayload[T]
	err := json.Unmarshal(payload, &p)
	switch {
	case p.Format > fetchFormat:
		return nil, fmt.Errorf("the tickets are in format %d and this program reads %d; upgrade it", p.Format, fetchFormat)
	case err != nil:
		return nil, fmt.Errorf("reading tickets: %w", err)
	}
	return p.Tickets, nil
}
