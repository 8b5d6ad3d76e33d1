package fetch

import (
	"bytes"
	"net/http"
	"net/url"
)

// Received makes a Response of an answer that another program fetched. start is its body as it
// came, or with partial only the start of that. At most the first MiB is decoded and kept.
//
// The Response must be closed. An error is for [Judge].
func Received(u *url.URL, status int, h http.Header, start []byte, partial bool) (*Response, error) {
	const kept = inMemory - 1 // so that nothing spills
	x := &exchange{req: Request{MaxBody: kept}, resp: Response{URL: u, Status: status, Header: h, Body: newBody()}}
	partial = x.resp.Body.fill(bytes.NewReader(start), kept) != nil || partial
	switch err := x.decode(); {
	case partial || Judge(err).Code == CodeTooLarge:
		x.resp.Body.cut = true
	case err != nil:
		x.resp.Close()
		return nil, err
	}
	return &x.resp, nil
}
