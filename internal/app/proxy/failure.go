package proxy

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/heed/heed/internal/api/client/permits"
	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/pkg/classify"
)

const (
	classHeader = "Heed-Class"
	codeHeader  = "Heed-Code"
)

// The codes of requests that the proxy itself turns away.
const (
	codeNotProxied   = "not_a_proxy_request"
	codeUnauthorized = "unauthorized"
	codeWrongHost    = "wrong_host"
	codeNoTunnel     = "no_tunnel"
)

// A problem is the body of an answer that is heed's own, and not the site's.
type problem struct {
	Class      classify.Class `json:"class"`
	Code       string         `json:"code"`
	Reason     string         `json:"reason"`
	Attempts   int            `json:"attempts,omitzero"`
	SiteStatus int            `json:"site_status,omitzero"`
}

func (p problem) write(w http.ResponseWriter, status int) {
	h := w.Header()
	h.Set(classHeader, string(p.Class))
	h.Set(codeHeader, p.Code)
	h.Set("Content-Type", "application/json")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(p)
}

// refuse turns away a request that no site has seen.
func refuse(w http.ResponseWriter, status int, code, reason string) {
	problem{Class: classify.Permanent, Code: code, Reason: reason}.write(w, status)
}

// answerFailure answers in place of a site whose answer never came, or must not pass for data.
func answerFailure(w http.ResponseWriter, _ *http.Request, err error) {
	e, ok := errors.AsType[*permits.Error](err)
	if !ok {
		e = &permits.Error{Code: classify.CodeTransport, Reason: err.Error()}
	}
	status, class := http.StatusBadGateway, cmp.Or(e.Class, classify.Transport)
	switch {
	case e.Code == permits.CodeDisallowed, e.Code == failure.CodeGuarded:
		status, class = http.StatusForbidden, classify.Permanent
	case e.WaitTooLong:
		status, class = http.StatusTooManyRequests, cmp.Or(e.Class, classify.Throttled)
	}
	if e.WaitTooLong || !e.RetryAt.IsZero() {
		seconds := max(math.Ceil(time.Until(e.RetryAt).Seconds()), 1)
		w.Header().Set("Retry-After", strconv.Itoa(int(seconds)))
	}
	problem{Class: class, Code: e.Code, Reason: e.Reason, Attempts: e.Attempts, SiteStatus: e.Status}.write(w, status)
}
