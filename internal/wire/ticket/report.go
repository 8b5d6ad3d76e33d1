package ticket

import (
	"net/netip"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/ratelimit"
)

// A Report is a worker's account of a ticket. It states facts and leaves the task's fate to the
// scheduler. The ledger takes at most one for each token.
type Report struct {
	Token  Token  `json:"token"`
	Worker string `json:"worker,omitzero"`
	Source string `json:"source,omitzero"` // whose gate it passed, for a scheduler that did not release it

	// Lost is set by the ledger: the ticket passed the gate, and then its worker's lease ran out.
	Lost bool `json:"lost,omitzero"`
	// Unsent is set when the ticket comes back unused.
	Unsent *Stop `json:"unsent,omitzero"`

	Sent     time.Time        `json:"sent,omitzero"`
	Latency  time.Duration    `json:"latency,omitzero"` // to the first byte
	Duration time.Duration    `json:"duration,omitzero"`
	Bytes    int64            `json:"bytes,omitzero"` // on the wire
	Verdict  classify.Verdict `json:"verdict,omitzero"`
	Answer   journal.Answer   `json:"answer,omitzero"`

	Phases  Phases     `json:"phases,omitzero"`
	Address netip.Addr `json:"address,omitzero"` // that answered; unknown through a proxy

	Redirect *Chain        `json:"redirect,omitzero"` // the attempt goes on with this
	Robots   *robots.Rules `json:"robots,omitzero"`
	Grant    *Grant        `json:"grant,omitzero"`
	Cookies  cookies.Jar   `json:"cookies,omitzero"` // the session's jar, if the answer changed it

	// Partial replaces the ticket's, if it is set. Advanced says that this attempt got further into
	// that version of the body than any before it, and so is not to be charged.
	Partial  *journal.Partial `json:"partial,omitzero"`
	Advanced bool             `json:"advanced,omitzero"`

	// Where a valid page leads. Each has its ID, Task and Trail.
	Links      []journal.Task `json:"links,omitempty"`
	Next       *journal.Task  `json:"next,omitzero"`
	ListingEnd string         `json:"listing_end,omitzero"`

	// Background counts the other requests that a browser sent to the source for this page.
	Background int `json:"background,omitzero"`
}

// Phases is where a request's time went before its first byte. A reused connection has none but Gated.
type Phases struct {
	Gated   time.Duration `json:"gated,omitzero"` // from SendAt until the gate opened
	DNS     time.Duration `json:"dns,omitzero"`
	Connect time.Duration `json:"connect,omitzero"`
	TLS     time.Duration `json:"tls,omitzero"`

	// Traced is the ticket's Traceparent, if the worker has sent all this as spans of its own.
	Traced string `json:"traced,omitzero"`
}

// A Grant is the credential that a login's last step obtained.
type Grant struct {
	Bearer    string        `json:"bearer,omitzero"`
	Cookies   cookies.Jar   `json:"cookies,omitzero"`
	ExpiresIn time.Duration `json:"expires_in,omitzero"` // 0 if not stated
}

// PassedGate reports whether the ticket was used for a request.
func (r *Report) PassedGate() bool { return r.Unsent == nil && !r.Answer.Carried }

// Answered is when the exchange ended.
func (r *Report) Answered() time.Time { return r.Sent.Add(r.Duration) }

// A Stop is why a request may not be sent now.
type Stop struct {
	Cause  Cause     `json:"cause"`
	Until  time.Time `json:"until,omitzero"` // zero when nobody can tell
	Detail string    `json:"detail,omitzero"`
}

// Cause names what stopped a request.
type Cause = ratelimit.Cause

// The gate's causes.
const (
	Void Cause = "void" // the ticket was revoked or already used
	Late Cause = "late" // it expired first

	Untuned     = ratelimit.NoLimits
	Paused      = ratelimit.Paused
	Held        = ratelimit.Held
	Braked      = ratelimit.Braked
	Full        = ratelimit.NoSlot
	Paced       = ratelimit.Paced
	OverBudget  = ratelimit.OverBudget
	OverVolume  = ratelimit.OverVolume
	OverTraffic = ratelimit.OverBandwidth
)

// The worker's causes.
const (
	Leaving Cause = "leaving" // it is shutting down, or cannot reach the ledger or the store
	Moved   Cause = "moved"   // the page cannot be carried over, and has to be fetched
	Unfit   Cause = "unfit"   // it lacks something that the request needs; see Detail
)

// Codes for what goes wrong between the gate and the report.
const (
	CodeStoreFull = "store_full"
	CodeStoreDown = "store_down"
	CodeLeaseLost = "lease_lost"
)

// CodeGateShut is the code of a page that a browser gave up, because a gate would not open for one
// of its requests. Its class is throttled, though no server has said so.
const CodeGateShut = "gate_shut"
