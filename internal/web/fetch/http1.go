package fetch

import (
	"bufio"
	"context"
	"net/http"
	"net/http/httputil"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/base/sized"
)

// An http1Conn is an exchange's use of an HTTP/1.1 connection. It owns the buffers,
// so an idle connection holds none, and no goroutine either.
type http1Conn struct {
	x       *exchange
	conn    *conn
	in      *bufio.Reader
	out     *bufio.Writer
	scratch [4 << 10]byte
	sized   sized.Reader
}

var http1Conns = sync.Pool{New: func() any {
	return &http1Conn{in: bufio.NewReaderSize(nil, 16<<10), out: bufio.NewWriterSize(nil, 16<<10)}
}}

func (w *http1Conn) Read(p []byte) (int, error) {
	if err := w.conn.SetReadDeadline(w.x.ioDeadline()); err != nil {
		return 0, err
	}
	return w.conn.Read(p)
}

func (w *http1Conn) Write(p []byte) (int, error) {
	if err := w.conn.SetWriteDeadline(w.x.ioDeadline()); err != nil {
		return 0, err
	}
	return w.conn.Write(p)
}

func (x *exchange) overHTTP1(ctx context.Context, c *conn) error {
	w, _ := http1Conns.Get().(*http1Conn)
	w.x, w.conn, x.sent = x, c, true
	w.in.Reset(w)
	w.out.Reset(w)
	stop := context.AfterFunc(ctx, c.abort)

	reusable, err := w.roundTrip()

	intact := stop()
	x.client.pool.release(c, intact && reusable && w.in.Buffered() == 0)
	w.x, w.conn = nil, nil
	http1Conns.Put(w)
	return err
}

func (w *http1Conn) roundTrip() (reusable bool, err error) {
	x, began := w.x, time.Now()
	writeErr := w.writeRequest()
	if isTimeout(writeErr) {
		x.resp.Latency = time.Since(began)
		return false, writeErr
	}
	// A server that refuses a large body may have answered before it closed.
	h, err := readHead(w.in, w.scratch[:])
	x.resp.Latency = time.Since(began)
	x.resp.WireBytes += int64(h.size)
	if err != nil {
		x.stale = h.size == 0 && !isTimeout(err)
		return false, err
	}
	if x.forwarded() {
		if err := forwardingError(h); err != nil {
			return false, err
		}
	}
	delimited, err := w.readBody(h)
	return err == nil && writeErr == nil && delimited && h.keepAlive, err
}

func (w *http1Conn) writeRequest() error {
	x := w.x
	b := append(append(w.scratch[:0], x.req.Method...), ' ')
	if x.forwarded() {
		b = append(append(b, "http://"...), x.path.host...)
	}
	b = append(append(b, x.target...), " HTTP/1.1\r\n"...)
	for _, f := range x.fields {
		b = appendField(b, f.name, f.value)
	}
	if x.forwarded() && x.req.Proxy.User != nil {
		b = appendField(b, "Proxy-Authorization", basicAuth(x.req.Proxy.User))
	}
	if method := x.req.Method; x.req.Body != "" || method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch {
		b = appendField(b, "Content-Length", strconv.Itoa(len(x.req.Body)))
	}
	_, _ = w.out.Write(append(b, "\r\n"...)) // Flush reports any error
	_, _ = w.out.WriteString(x.req.Body)
	return w.out.Flush()
}

func appendField(b []byte, name, value string) []byte {
	return append(append(append(append(b, name...), ": "...), value...), "\r\n"...)
}

// readBody also reports whether the body had an end of its own, so that
// another answer can follow it.
func (w *http1Conn) readBody(h head) (delimited bool, err error) {
	x := w.x
	switch {
	case h.status < http.StatusOK, x.hasNoBody(h.status):
		return h.status >= http.StatusOK, x.receive(h.status, h.header, http.NoBody, 0)
	case httpguts.HeaderValuesContainsToken(h.header["Transfer-Encoding"], "chunked"):
		err := x.receive(h.status, h.header, httputil.NewChunkedReader(w.in), -1)
		return err == nil && skipTrailer(w.in) == nil, err
	case len(compressions(h.header["Transfer-Encoding"])) > 0: // it outranks Content-Length
		return false, x.receive(h.status, h.header, w.in, -1)
	}
	length, err := contentLength(h.header)
	switch {
	case err != nil:
		_ = x.receive(h.status, h.header, http.NoBody, 0) // an empty body cannot fail
		return false, err
	case length < 0:
		return false, x.receive(h.status, h.header, w.in, -1)
	}
	w.sized = sized.Reader{From: w.in, Left: length}
	return true, x.receive(h.status, h.header, &w.sized, length)
}
