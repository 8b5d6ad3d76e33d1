package fetch

import (
	"crypto/tls"
	"io"
	"net/http"
	"testing"

	"golang.org/x/net/http2"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/pkg/classify"
)

// framing returns an HTTP/2 origin that answers a request's head with frames, and then hangs up.
func framing(t *testing.T, c *Client, answer func(f *http2.Framer, stream uint32) error) *origin {
	o := newOrigin(t, servePage)
	o.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			f := http2.NewFramer(conn, conn)
			_ = f.WriteSettings()
			for frame, err := f.ReadFrame(); err == nil; frame, err = f.ReadFrame() {
				if h := frame.Header(); h.Type == http2.FrameHeaders {
					_ = answer(f, h.StreamID)
					_ = conn.CloseWrite()
				}
			}
		},
	}
	return o.secure(c, true)
}

func TestAStreamThatWasTurnedAwayWasNotActedOn(t *testing.T) {
	for name, test := range map[string]struct {
		answer     func(*http2.Framer, uint32) error
		notActedOn bool
	}{
		"refused":       {func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeRefusedStream) }, true},
		"reset":         {func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeInternal) }, false},
		"past a GOAWAY": {func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) }, true},
		"within one":    {func(f *http2.Framer, id uint32) error { return f.WriteGoAway(id, http2.ErrCodeNo, nil) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newTestClient(t)
			req := Request{Method: http.MethodPost, URL: framing(t, c, test.answer).URL, Guard: loopback, Once: true}
			if v := wantFailure(t, c, req, classify.Transport, failure.CodeHTTP2); v.NotActedOn != test.notActedOn {
				t.Errorf("got %+v", v)
			}
		})
	}
}
