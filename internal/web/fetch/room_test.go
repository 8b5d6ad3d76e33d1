package fetch

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestLargeBodiesWaitForRoom(t *testing.T) {
	large := strings.Repeat("tide", inMemory/2)
	serve := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{"/large": large, "/": page}[r.URL.Path])
	}
	eachProtocol(t, serve, func(t *testing.T, c *Client, o *origin) {
		c.LimitMemory(0)
		var first *Response
		for range 8 {
			first = wantBody(t, c, get(o.URL+"/large"), large)
		}
		wantBody(t, c, get(o.URL), page)

		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		waited, err := c.Do(ctx, get(o.URL+"/large"))
		if err == nil || waited.Body.Size() > 2*maxPooled {
			t.Errorf("with no room, got %d bytes and %v", waited.Body.Size(), err)
		}
		waited.Close()

		first.Close()
		var received int64
		req := get(o.URL + "/large")
		req.OnProgress = func(n, _ int64) { received = n }
		wantBody(t, c, req, large)
		if received != int64(len(large)) {
			t.Errorf("the last progress was %d of %d bytes", received, len(large))
		}
	})
}
