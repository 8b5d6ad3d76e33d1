package worker

import (
	"net/http"

	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

// carry answers a ticket with the earlier delivery's page, as if the site had said that it is not
// modified. It hands the ticket back unless the page's lastmod has not moved, and today's rules accept it.
func (s *shift) carry(r *request, report *ticket.Report) *ticket.Stop {
	moved := &ticket.Stop{Cause: ticket.Moved}
	if r.before == nil || !r.before.Unmoved(r.ticket.Trail.Lastmod) {
		return moved
	}
	if !s.takeSlot(r.ticket.Expires) {
		return moved
	}
	defer func() { <-s.slots }()

	carried := *report // which stays empty if the ticket goes back
	carried.Sent = s.opts.Ledger.Now()
	response, err := fetch.Received(r.target, http.StatusNotModified, http.Header{}, nil, false)
	if err != nil {
		return moved
	}
	x := &exchange{request: r, report: &carried, shift: s, response: response}
	defer x.close()
	s.restore(x)
	x.judge()
	if carried.Verdict.Class == classify.OK {
		s.keep(x)
	}
	if carried.Verdict.Class != classify.OK || carried.Redirect != nil {
		return moved
	}
	x.redact()
	carried.Cookies, carried.Answer.Carried, carried.Answer.FetchedAt = nil, true, r.before.FetchedAt()
	*report = carried
	return nil
}
