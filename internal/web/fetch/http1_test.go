package fetch

import (
	"bufio"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/classify"
)

const (
	okLine = "HTTP/1.1 200 OK\r\n"
	hello  = okLine + "Content-Length: 5\r\n\r\nhello"
)

var readableAnswers = map[string]string{
	"no length":       "HTTP/1.0 200 OK\r\n\r\nhello",
	"bare line feeds": "\r\nHTTP/1.1 200\nContent-Length: 5\n\nhello",
	"interim answers": "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n" + hello,
	"malformed lines": okLine + "Warning in line 3\r\nBad Name: x\r\n: y\r\nContent-Length : 5\r\n\r\nhello!!",
	"repeated length": okLine + "Content-Length: 5, 5\r\nContent-Length: 5\r\n\r\nhello",
	"unusable length": okLine + "Content-Length: five\r\n\r\nhello",
	"long header":     okLine + "X-Long: " + strings.Repeat("x", 100<<10) + "\r\n\r\nhello",
	"chunks":          okLine + "Content-Length: 2\r\nTransfer-Encoding: Chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nX-Sum: 1\r\n\r\n",
	"no final line":   okLine + "Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n",
}

func TestOddAnswersAreDelivered(t *testing.T) {
	for name, answer := range readableAnswers {
		t.Run(name, func(t *testing.T) { wantBody(t, newTestClient(t), get(answering(t, answer)), "hello") })
	}
}

func TestTransferEncodingOutranksLength(t *testing.T) {
	wantBody(t, newTestClient(t), get(answering(t, okLine+"Content-Length: 2\r\nTransfer-Encoding: gzip\r\n\r\n"+pack("gzip", page))), page)
}

func TestDoubtfulFramingEndsTheConnection(t *testing.T) {
	const chunked = "Transfer-Encoding: chunked\r\n"
	for text, want := range map[string]bool{
		okLine + chunked: true,
		okLine + chunked + "Content-Length: 2\r\n":                false,
		"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n":           true,
		"HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n" + chunked: false,
	} {
		if h, err := parseHead(text + "\r\n"); err != nil || h.keepAlive != want {
			t.Errorf("%q: got %+v and %v", text, h, err)
		}
	}
}

func TestBrokenAnswers(t *testing.T) {
	for name, test := range map[string]struct {
		answer string
		class  classify.Class
		code   string
	}{
		"nothing":       {"", classify.Transport, classify.CodeReset},
		"cut head":      {okLine + "Content-Ty", classify.Transport, classify.CodeReset},
		"not HTTP":      {"220 mail ready\r\n", classify.Transport, CodeBadResponse},
		"no status":     {"HTTP/1.1 OK\r\n\r\n", classify.Transport, CodeBadResponse},
		"short body":    {okLine + "Content-Length: 9\r\n\r\nhello", classify.Corrupt, classify.CodeCutBody},
		"no last chunk": {okLine + "Transfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n", classify.Corrupt, classify.CodeCutBody},
		"bad chunk":     {okLine + "Transfer-Encoding: chunked\r\n\r\nhello\r\n", classify.Corrupt, classify.CodeCutBody},
		"two lengths":   {okLine + "Content-Length: 2\r\nContent-Length: 5\r\n\r\nhello", classify.Corrupt, CodeBadResponse},
		"stated large":  {okLine + "Content-Length: 9999999999\r\n\r\n", classify.Permanent, CodeTooLarge},
		"large head":    {okLine + strings.Repeat("X-Pad: 1234\r\n", 30_000), classify.Permanent, CodeTooLarge},
		"endless 1xx":   {strings.Repeat("HTTP/1.1 100 Continue\r\n\r\n", 12_000), classify.Permanent, CodeTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			req := get(answering(t, test.answer))
			req.MaxBody = 1 << 20
			if v := wantFailure(t, newTestClient(t), req, test.class, test.code); v.NotActedOn {
				t.Errorf("got %+v", v)
			}
		})
	}
}

func TestStatusOutlivesItsBody(t *testing.T) {
	address := answering(t, "HTTP/1.1 429 Slow\r\nRetry-After: 7\r\nContent-Length: 99\r\n\r\nwait")
	resp := wantBody(t, newTestClient(t), get(address), "wait")
	if _, partial := resp.Body.Head(); !partial || resp.Header.Get("Retry-After") != "7" {
		t.Errorf("partial is %t, and the header %v", partial, resp.Header)
	}
}

func TestStrayBytesAreNotTheNextAnswer(t *testing.T) {
	address, requests := scripted(t, func(int32) (string, bool) { return hello, true })
	c, head := newTestClient(t), get(address)
	head.Method = http.MethodHead
	wantBody(t, c, head, "")
	wantBody(t, c, get(address), "hello")
	if n := requests.Load(); n != 2 {
		t.Errorf("%d requests, want 2", n)
	}
}

func TestReplay(t *testing.T) {
	for name, test := range map[string]struct {
		req     Request
		answer  string
		after   time.Duration
		wantNew int32
	}{
		"closed at once":   {wantNew: 2},
		"closed in a head": {answer: "HTTP/1", wantNew: 1},
		"closed later":     {after: staleWindow, wantNew: 1},
		"once":             {req: Request{Once: true}, wantNew: 1},
		"a POST":           {req: Request{Method: http.MethodPost}, wantNew: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const idle = 4
			address, requests := scripted(t, func(n int32) (string, bool) {
				if n <= idle {
					return hello, true
				}
				time.Sleep(test.after)
				return test.answer, false
			})
			c := newTestClient(t)
			for range idle {
				wantBody(t, c, Request{URL: address, Guard: loopback, Once: true}, "hello")
			}
			test.req.URL, test.req.Guard = address, loopback
			wantFailure(t, c, test.req, classify.Transport, classify.CodeReset)
			if n := requests.Load() - idle; n != test.wantNew {
				t.Errorf("the server saw %d requests, want %d", n, test.wantNew)
			}
		})
	}
}

func TestHeaderValues(t *testing.T) {
	h, err := parseHead(okLine + "x-a: 1\r\nX-B: 2\r\n\tand 3\r\nX-C: a\rb\x00c\x00\r\nX-A:4 \r\n\r\n")
	if err != nil || !slices.Equal(h.header["X-A"], []string{"1", "4"}) || h.header.Get("X-B") != "2 and 3" || h.header.Get("X-C") != "a b c" {
		t.Errorf("got %v and %v", h.header, err)
	}
}

func FuzzHead(f *testing.F) {
	for _, answer := range readableAnswers {
		f.Add(answer[:min(len(answer), 200)])
	}
	f.Fuzz(func(t *testing.T, answer string) {
		h, err := readHead(bufio.NewReaderSize(strings.NewReader(answer), 16), nil)
		if err == nil && (h.status < 101 || h.status > 999 || h.size > len(answer)) {
			t.Fatalf("got %+v", h)
		}
		for name, values := range h.header {
			if name != http.CanonicalHeaderKey(name) || strings.ContainsAny(strings.Join(values, ""), "\r\n\x00") {
				t.Fatalf("got %q: %q", name, values)
			}
		}
	})
}
