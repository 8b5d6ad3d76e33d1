package api

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/pkg/tasks"
)

// A permitRequest is a [permit.Request] that has been checked.
type permitRequest struct {
	URL  *url.URL // with no user info
	Task tasks.Task

	progress tasks.Progress
}

// Retry reports whether the request has been sent before.
func (r permitRequest) Retry() bool { return r.progress.Attempts > 0 }

// readRequest checks a request.
func readRequest(r permit.Request) (permitRequest, error) {
	u, err := weburl.Parse(r.URL)
	if err != nil {
		return permitRequest{}, fmt.Errorf("request.url: %w", err)
	}
	u.User = nil
	task := tasks.Task{URL: u.String(), Method: strings.ToUpper(cmp.Or(r.Method, http.MethodGet))}
	if !httpguts.ValidHeaderFieldName(task.Method) { // both are tokens
		return permitRequest{}, fmt.Errorf("request.method: %.40q is no HTTP method", r.Method)
	}
	if r.Idempotent {
		task.IdempotencyKey = "the sender's"
	}
	progress, ok := decodeProgress(r.Progress)
	if !ok {
		return permitRequest{}, errors.New("request.progress: want the progress of the last ruling, as it was given")
	}
	return permitRequest{u, task, progress}, nil
}

func encodeProgress(p tasks.Progress) string {
	text, _ := json.Marshal(p) // numbers never fail
	return base64.RawURLEncoding.EncodeToString(text)
}

func decodeProgress(value string) (p tasks.Progress, ok bool) {
	if value == "" {
		return p, true
	}
	text, err := base64.RawURLEncoding.DecodeString(value)
	if err != nil || json.Unmarshal(text, &p) != nil {
		return p, false
	}
	c := p.Charged
	return p, p.Attempts > 0 && min(c.Transport, c.Server, c.Corrupt, c.Throttled) >= 0 && min(p.Spent, p.LastDelay) >= 0
}
