package worker

import (
	"io"
	"net/http"
	"slices"

	"github.com/heed/heed/internal/output/previous"
	"github.com/heed/heed/internal/wire/ticket"
)

// ownConditions are the headers with which a task or its source decides for itself what comes back.
var ownConditions = []string{"If-Match", "If-Modified-Since", "If-None-Match", "If-Range", "If-Unmodified-Since", "Range"}

func (r *request) hasOwnConditions() bool {
	return slices.ContainsFunc(ownConditions, func(name string) bool { return r.Header[name] != nil })
}

// makeConditional adds validators, if this hop answered its task in the delivery that the job
// refreshes and that answer's body is at hand. Otherwise it goes as it is, which is never wrong.
func (s *shift) makeConditional(r *request) {
	t := r.ticket
	if t.Since == "" || t.Kind != ticket.Page || t.Browser || r.Method != http.MethodGet || r.hasOwnConditions() || r.Resume.From > 0 {
		return
	}
	page, err := s.earlier.Find(s.open, previous.Query{
		Job: t.Token.Job, Index: t.Since, Task: t.Token.Task, URL: r.target.Redacted(), MaxBody: r.MaxBody,
	})
	switch {
	case err != nil:
		s.opts.Log.Debug("fetching a page in full, as its earlier answer cannot be read", "job", t.Token.Job, "trace_id", t.Trace, "error", err)
	case page != nil:
		page.Condition(r.Header)
		r.before = page
	}
}

// restore turns the 304 of a conditional request into the 200 that it stands for. The page is then
// judged, read and stored under today's rules, like any other.
func (s *shift) restore(x *exchange) {
	if x.before == nil || x.response == nil || x.err != nil || x.response.Status != http.StatusNotModified {
		return
	}
	err := x.before.Body(s.flight, func(body io.Reader) error { return x.response.Refill(body, x.MaxBody) })
	if err != nil {
		x.abandon(ownFault(ticket.CodeStoreDown, "the page is unchanged, but its earlier body could not be read: "+err.Error()))
		return
	}
	x.response.Status, x.response.Header, x.restored = http.StatusOK, x.before.Header(x.response.Header), true
}
