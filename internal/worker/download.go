package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	// leastPart is the least start of a body that is worth keeping.
	leastPart = 16 << 10
	// mostParts ends the free attempts of a download that hardly moves.
	mostParts = 1000
)

// fileHeaders describe a file. RFC 9110, 15.3.7 lets a 206 leave them out.
var fileHeaders = []string{"Content-Disposition", "Content-Language", "Content-Type", "Last-Modified"}

// A download carries a body that was cut from one attempt to the next, on whichever worker that runs.
// The bytes wait in the store, and the ticket says what is there.
type download struct {
	x       *exchange
	parts   journal.Parts
	next    *journal.Partial // what this attempt's body is to be appended to, if it is a part
	further bool             // with it, the download is further than it has been
	spoiled bool             // the parts cannot be continued
}

// resumable reports whether the request is a plain GET, for which heed may choose a range.
func (r *request) resumable() bool {
	t := r.ticket
	return t.Kind == ticket.Page && r.Method == http.MethodGet && !t.Browser && !t.Task.NoRetry && !r.hasOwnConditions()
}

// address leaves out the query, since a signed link to one file differs each time.
func (r *request) address() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(r.target.Host+r.target.Path)))
}

// setResume asks for the rest of the body, if this is the hop that served its start.
func (r *request) setResume() {
	if p := r.ticket.Partial; p != nil && r.resumable() && p.Address == r.address() {
		r.Resume = fetch.Resume{From: p.Size, Version: fetch.Version{Validator: p.Validator, Size: p.Total}}
	}
}

// join makes the last part of a download into the whole body, before it is judged.
func (d *download) join(ctx context.Context) {
	x := d.x
	if x.Resume.From == 0 || x.response == nil || x.err != nil {
		return
	}
	switch status := x.response.Status; {
	case status == http.StatusRequestedRangeNotSatisfiable, status == http.StatusPreconditionFailed:
		d.startAgain("the server refused to send the rest")
		return
	case x.response.Offset == 0:
		return
	}
	start := d.parts.Open(ctx, x.ticket.Partial)
	defer func() { _ = start.Close() }()
	switch err := x.response.Join(start); {
	case errors.Is(err, store.ErrNotFound):
		d.startAgain("an earlier part is missing from the store")
	case err != nil:
		x.abandon(ownFault(ticket.CodeStoreDown, "the earlier parts of the download could not be read: "+err.Error()))
	default:
		for name, values := range x.ticket.Partial.Header {
			if x.response.Header[name] == nil {
				x.response.Header[name] = values
			}
		}
	}
}

func (d *download) startAgain(why string) {
	d.spoiled = true
	d.x.abandon(cutVerdict(why + ", so the download starts again"))
}

// planPart decides whether a body that was cut is worth keeping. If so the attempt is only a part of a
// download, and no sign that the source is failing.
func (d *download) planPart() {
	next, ok := d.nextPartial()
	if !ok {
		return
	}
	before, size := d.x.ticket.Partial, next.Size+d.x.response.Body.Size()
	sameFile := before == nil || before.Address == next.Address && before.Validator == next.Validator && before.Total == next.Total
	if sameFile && before != nil && size <= before.Size {
		return // the server began again, and got no further
	}
	d.x.overrule(cutVerdict(fmt.Sprintf("%s; the download can go on from %s", d.x.report.Verdict.Reason, humanize.IBytes(uint64(size)))))
	d.next, d.further = &next, sameFile && next.Parts < mostParts
}

// keepPart stores the part. If the store will not take it, it was a cut body like any other.
func (d *download) keepPart(ctx context.Context) {
	body := d.x.response.Body
	if partial, err := d.parts.Append(ctx, *d.next, body.Reader(), body.Size()); err == nil {
		d.x.report.Partial, d.x.report.Advanced = partial, d.further
	}
}

// nextPartial returns what the answer's body would be appended to.
func (d *download) nextPartial() (p journal.Partial, ok bool) {
	x := d.x
	if x.err == nil || x.response == nil || !x.resumable() {
		return p, false
	}
	v, size := x.report.Verdict, x.response.Body.Size()
	version, offered := x.response.Resumable()
	cut := v.Code == classify.CodeCutBody || v.Class == classify.Transport && v.Scope == classify.ScopeRequest
	end := x.response.Offset + size
	if !offered || !cut || size == 0 || end < leastPart || version.Size >= 0 && end >= version.Size {
		return p, false
	}
	if x.response.Offset > 0 {
		return *x.ticket.Partial, true
	}
	p = journal.Partial{Address: x.address(), Validator: version.Validator, Total: version.Size, Header: http.Header{}}
	for _, name := range fileHeaders {
		if value := x.response.Header.Get(name); value != "" {
			p.Header.Set(name, x.secrets.scrub(value))
		}
	}
	return p, true
}

// cleanUp deletes the parts once the task's answer has come, or they cannot be continued.
func (d *download) cleanUp(ctx context.Context) {
	x := d.x
	if x.ticket.Partial == nil || x.report.Redirect != nil {
		return
	}
	class := x.report.Verdict.Class
	final := class == classify.OK || class == classify.Permanent || class == classify.Invalid
	if final || d.spoiled || errors.Is(x.err, fetch.ErrWrongPart) {
		_ = d.parts.Delete(ctx) // what is left goes with the job
		x.report.Partial = &journal.Partial{}
	}
}

func cutVerdict(reason string) classify.Verdict {
	return classify.Verdict{Class: classify.Corrupt, Scope: classify.ScopeRequest, Code: classify.CodeCutBody, Reason: reason}
}
