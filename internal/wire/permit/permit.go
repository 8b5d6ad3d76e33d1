// Package permit holds the messages of /v1/permits, by which a program that sends its own requests
// shares a fleet's limits and judgement. Users' programs link it, so it imports next to nothing.
//
// The program sends an [Ask], and gets a [Grant] or a [NoTurn]. With a Grant it sends its request
// at once, makes a [Report] of what came back, and gets a [Ruling].
package permit

import (
	"net/http"
	"time"

	"github.com/heed/heed/pkg/classify"
)

// MaxStart is how much of a body is judged.
const MaxStart = 1 << 20

// SecretHeaders are never judged, so a Report need not carry them.
var SecretHeaders = [...]string{"Set-Cookie", "Set-Cookie2", "Cookie", "Authorization", "Proxy-Authorization"}

// A Request describes what a program means to send, as far as heed needs to know.
type Request struct {
	URL         string `json:"url"`
	Method      string `json:"method,omitzero"`
	Idempotent  bool   `json:"idempotent,omitzero"`  // it may be repeated whatever its method
	Conditional bool   `json:"conditional,omitzero"` // so a 304 is a good answer
	// Progress is from the Ruling on the attempt before, if there was one. Only the scheduler reads it.
	Progress string `json:"progress,omitzero"`
}

// An Ask is for one turn.
type Ask struct {
	Request   Request `json:"request"`
	WaitMS    *int64  `json:"wait_ms,omitzero"`    // how long the call may wait for the turn
	TimeoutMS int64   `json:"timeout_ms,omitzero"` // how long the request may take
}

// A Grant is a turn and a slot, which are to be used at once.
type Grant struct {
	ID        string    `json:"id"`
	Source    string    `json:"source"`
	TimeoutMS int64     `json:"timeout_ms"`
	Expires   time.Time `json:"expires"`
}

// A NoTurn says why a turn did not come in time, and when to ask again.
type NoTurn struct {
	Source       string         `json:"source"`
	Class        classify.Class `json:"class,omitzero"` // of the answers that lead to such a wait
	Code         string         `json:"code"`
	Message      string         `json:"message"`
	Until        time.Time      `json:"until,omitzero"` // zero when the turn may come at any time
	RetryAfterMS int64          `json:"retry_after_ms"`
}

func (n *NoTurn) Error() string { return n.Message }

// A Report is what came of a request. It repeats the Request, so that it can be judged even by
// a scheduler that has never heard of its permit.
type Report struct {
	Request  Request     `json:"request"`
	Status   int         `json:"status,omitzero"`
	Header   http.Header `json:"headers,omitempty"`
	Body     []byte      `json:"body,omitempty"`   // as it came
	Partial  bool        `json:"partial,omitzero"` // Body is only its start
	FinalURL string      `json:"final_url,omitzero"`
	Error    string      `json:"error,omitzero"` // a code that classify.JudgeError gives
	// Reading asks to keep the slot for the rest of a good answer.
	Reading bool `json:"reading,omitzero"`

	LatencyMS  float64 `json:"latency_ms,omitzero"` // to the head
	DurationMS float64 `json:"duration_ms,omitzero"`
	Bytes      int64   `json:"bytes,omitzero"`
}

// ErrorReason is all that a ruling can say of Error, since only the sender knows more than its code.
func (r *Report) ErrorReason() string { return "the program that sent the request reports " + r.Error }

// A Decision is what to do with an answer.
type Decision string

// The decisions.
const (
	Accept Decision = "accept"
	Retry  Decision = "retry"
	GiveUp Decision = "give_up"
)

// A State is what became of the permit that a Report names.
type State string

// The states.
const (
	Redeemed State = "redeemed" // its slot is free, and its source has learned from the report
	Open     State = "open"     // it keeps its slot until the next report
	Unknown  State = "unknown"  // it had ended already, so the report was only judged
)

// A Ruling is the verdict on a Report, and what follows from it.
type Ruling struct {
	Decision Decision       `json:"decision"`
	Class    classify.Class `json:"class"`
	Code     string         `json:"code,omitzero"`
	Reason   string         `json:"reason,omitzero"`
	// RetryAfterMS is the delay before a retry, or else the wait that the server asked for.
	RetryAfterMS int64  `json:"retry_after_ms,omitzero"`
	Progress     string `json:"progress,omitzero"`
	Permit       State  `json:"permit"`
}
