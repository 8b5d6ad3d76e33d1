package browser

import (
	"context"
	"net/http"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/cookies"
)

// MaxBody is the largest body that can be handed to Chromium, whose messages are limited.
const MaxBody = 64 << 20

// A Page is a document that has been fetched, and how to load it.
type Page struct {
	URL       string
	Document  Response
	Cookies   cookies.Jar // as they were before the document's answer
	UserAgent string
	Rules     config.Browser

	// Fetch answers each further request, on a goroutine of its own. A nil Response is a network
	// error to the page. An error ends the page, and Load returns it. ctx ends when the page does.
	Fetch func(ctx context.Context, r Request) (*Response, error)

	// Limit bounds the page's time, which does not run while Queued, if it is set, reports true.
	Limit  time.Duration
	Queued func() bool
	// Linger is how long a page that is idle may take to show what Rules.WaitFor names.
	Linger time.Duration
}

// A Request is one that a page makes. Each hop of a redirect is another.
type Request struct {
	Method, URL string
	Header      http.Header // with the page's cookies
	Body        string
	// Navigation is set if the answer would replace the page.
	Navigation bool
}

// A Response is an answer for a page.
type Response struct {
	Status int
	Header http.Header
	Body   []byte // with its Content-Encoding undone
}
