package fetch

import (
	"bytes"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/heed/heed/internal/web/cookies"
)

// A Response is what came of a request. It must be closed.
type Response struct {
	URL    *url.URL    // as requested, user info included; nil if it could not be read
	Status int         // 0 unless the origin answered
	Header http.Header // as served, with canonical keys

	Cookies        cookies.Jar // the request's jar, with what the answer set
	CookiesChanged bool

	Body      *Body // with its Content-Encoding undone
	Offset    int64 // where in the file Body starts: Resume.From if it continues a download, and otherwise 0
	WireBytes int64 // the head and the body as served

	Address           netip.Addr    // that was connected to; not valid through a proxy
	DNS, Connect, TLS time.Duration // zero on a reused connection
	Latency           time.Duration // from sending the request to its head, or to giving up

	continues Version             // of the file, if Offset is set
	room      *semaphore.Weighted // set while it holds a place there
}

// Close frees the body. Nothing that the body returned may be used afterwards.
func (r *Response) Close() {
	r.Body.free()
	r.Body = nil
	if r.room != nil {
		r.room.Release(1)
		r.room = nil
	}
}

// Refill gives the response another body, such as the one that a 304 stands for. It fails if that
// cannot be read to its end, or is longer than limit.
func (r *Response) Refill(from io.Reader, limit int64) error {
	r.Body.free()
	r.Body = newBody()
	return r.Body.fill(from, limit)
}

// Received makes a Response of an answer that another program fetched. start is its body as it
// came, or with partial only the start of that. At most the first MiB is decoded and kept.
//
// The Response must be closed. An error is for [Judge]; as with [Client.Do], a body that fails
// under a status of 300 or more is none.
func Received(u *url.URL, status int, h http.Header, start []byte, partial bool) (*Response, error) {
	const kept = inMemory - 1 // so that nothing spills
	x := &exchange{req: Request{MaxBody: kept}, resp: Response{URL: u, Status: status, Header: h, Body: newBody()}}
	overflow := x.resp.Body.fill(bytes.NewReader(start), kept)
	switch err := x.decode(); {
	case partial, overflow != nil, Judge(err).Code == CodeTooLarge, err != nil && status >= http.StatusMultipleChoices:
		x.resp.Body.cut = true
	case err != nil:
		x.resp.Close()
		return nil, err
	}
	return &x.resp, nil
}
