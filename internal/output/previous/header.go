package previous

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/output/delivery"
)

// conditions pairs each validator of a response with the request header that sends it back.
var conditions = map[string]string{"Etag": "If-None-Match", "Last-Modified": "If-Modified-Since"}

// momentary marks, in lower case, the names of headers that were true only when they were sent. Last
// week's spent quota must not pause a source today.
var momentary = []string{"ratelimit", "rate-limit", "retry-after"}

// ofBody are the headers that describe a body, which a 304 lacks and so cannot change.
var ofBody = []string{"Content-Encoding", "Content-Length", "Content-Range", "Content-Type", "Transfer-Encoding"}

// lasting returns the headers of a result that a 304 leaves in force. It returns nil if nothing could
// show that the page is unchanged, or they have had a secret taken out, as a Link to the next page may have.
func lasting(r delivery.Result) http.Header {
	h := make(http.Header, len(r.Headers))
	for name, value := range r.Headers {
		switch {
		case name == "date", name == "age", slices.ContainsFunc(momentary, func(word string) bool { return strings.Contains(name, word) }):
		case strings.Contains(value, "[redacted]"):
			return nil
		case httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value):
			h.Set(name, value)
		}
	}
	for validator := range conditions {
		if h.Get(validator) != "" || r.Lastmod != "" {
			return h
		}
	}
	return nil
}

// Condition makes a request's headers ask for the page only if it has changed.
func (p *Page) Condition(request http.Header) {
	for validator, condition := range conditions {
		if value := p.entry.Header.Get(validator); value != "" {
			request.Set(condition, value)
		}
	}
}

// longestDay is how long after its start in UTC a date may still be today somewhere.
const longestDay = 36 * time.Hour

// Unmoved reports whether a sitemap's lastmod shows that the page is as it was. A bare date shows that only
// if the page was fetched once that day was over.
func (p *Page) Unmoved(lastmod string) bool {
	if day, err := time.Parse(time.DateOnly, lastmod); err == nil && p.entry.FetchedAt.Before(day.Add(longestDay)) {
		return false
	}
	return lastmod != "" && lastmod == p.entry.Lastmod
}

// FetchedAt is when the site last answered for the page.
func (p *Page) FetchedAt() time.Time { return p.entry.FetchedAt }

// Header returns the page's headers, brought up to date by those of a 304, as RFC 9111 has a cache do.
func (p *Page) Header(notModified http.Header) http.Header {
	h := p.entry.Header.Clone()
	for name, values := range notModified {
		if !slices.Contains(ofBody, name) {
			h[name] = values
		}
	}
	return h
}
