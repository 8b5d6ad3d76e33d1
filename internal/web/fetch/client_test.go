package fetch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/classify"
)

func TestURLIsSentAsGiven(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }
	eachProtocol(t, echo, func(t *testing.T, c *Client, o *origin) {
		for given, sent := range map[string]string{
			"":                     "/",
			"/p?z=1&a=2&a&q=%zz;x": "/p?z=1&a=2&a&q=%zz;x",
			"//a/../b|c%2f(d)?":    "//a/../b|c%2f(d)?",
			"/é x#part":            "/%C3%A9%20x",
		} {
			wantBody(t, c, get(o.URL+given), sent)
		}
		if n := o.opened.Load(); n != 1 {
			t.Errorf("%d connections, want 1", n)
		}
	})
}

func TestWhatARequestCarries(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintln(w, r.Method, r.Host, user, password, r.Header["X-Key"], r.Header["User-Agent"], len(body))
	}
	eachProtocol(t, echo, func(t *testing.T, c *Client, o *origin) {
		req := get(strings.Replace(o.URL, "://", "://ann:p%40ss@", 1))
		req.Method, req.Body = http.MethodPost, strings.Repeat("x", 100_000)
		req.Header = http.Header{"x-key": {"1", "2\n"}, "Host": {"shop.example"}, "Content-Length": {"1"}, "Connection": {"upgrade"}}
		wantBody(t, c, req, "POST shop.example ann p@ss [1 2] [] 100000\n")
	})
}

func TestBadRequestIsNotSent(t *testing.T) {
	c, o := newTestClient(t), newOrigin(t, servePage).plain()
	for code, requests := range map[string][]Request{
		classify.CodeBadURL: {{URL: "ftp://ann:secret@example.com/"}},
		CodeBadRequest: {
			{URL: o.URL, Method: "GET /"},
			{URL: o.URL, Header: http.Header{"X-Key": {"secret\r\nX-More: 1"}}},
			{URL: o.URL, Header: http.Header{"X-Key: secret": {""}}},
		},
	} {
		for _, req := range requests {
			req.Guard = loopback
			if v := wantFailure(t, c, req, classify.Permanent, code); !v.NotActedOn || strings.Contains(v.Reason, "secret") {
				t.Errorf("got %+v", v)
			}
		}
	}
	if o.opened.Load() != 0 {
		t.Error("a connection was made")
	}
}

func TestTimeoutsAndCancelling(t *testing.T) {
	slow := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/silent" {
			_ = http.NewResponseController(w).Flush()
		}
		for r.URL.Path == "/drip" && r.Context().Err() == nil {
			_, _ = io.WriteString(w, "drip")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(5 * time.Millisecond)
		}
		<-r.Context().Done()
	}
	const short = 100 * time.Millisecond
	eachProtocol(t, slow, func(t *testing.T, c *Client, o *origin) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		req := get(o.URL + "/drip")
		req.OnHead = func(int, http.Header) { cancel() }
		resp, err := c.Do(ctx, req)
		if v := Judge(err); v.Code != classify.CodeCancelled || v.NotActedOn || resp.Status != http.StatusOK {
			t.Errorf("cancelled: got %d and %+v", resp.Status, v)
		}
		resp.Close()

		for _, test := range []struct {
			path, names string
			timeout     config.Timeout
		}{
			{"/drip", "timeout.total", config.Timeout{Read: time.Minute, Total: 5 * short}},
			{"/stalled", "timeout.read", config.Timeout{Read: 5 * short}},
			{"/silent", "timeout.read", config.Timeout{Read: short}},
		} {
			req := get(o.URL + test.path)
			req.Timeout = test.timeout
			if v := wantFailure(t, c, req, classify.Transport, classify.CodeTimeout); !strings.Contains(v.Reason, test.names) {
				t.Errorf("%s: the reason is %q", test.path, v.Reason)
			}
		}
	})
}

func TestFailuresBeforeSendingAreNotActedOn(t *testing.T) {
	c := newTestClient(t)
	untrusted := newOrigin(t, servePage).secure(newTestClient(t), true)
	silent := get("https://" + listen(t, sayNothing))
	silent.Timeout.Connect = 500 * time.Millisecond
	for _, v := range []classify.Verdict{
		wantFailure(t, c, get("http://"+testkit.FreeAddr(t)), classify.Transport, classify.CodeConnect),
		wantFailure(t, c, get(untrusted.URL), classify.Permanent, classify.CodeCertificate),
		wantFailure(t, c, get("https://"+newOrigin(t, servePage).plain().Listener.Addr().String()), classify.Transport, classify.CodeTLS),
		wantFailure(t, c, silent, classify.Transport, classify.CodeTLS),
	} {
		if !v.NotActedOn {
			t.Errorf("got %+v", v)
		}
	}
}

func TestOnceTakesANewConnectionAndResumesTLS(t *testing.T) {
	c := newTestClient(t)
	o := newOrigin(t, func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.TLS.DidResume) }).secure(c, true)
	req := get(o.URL)
	req.Once = true
	wantBody(t, c, req, "false")
	wantBody(t, c, req, "true")
}

func TestBodySizes(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	large := strings.Repeat("0123456789", 250_000)
	serve := func(w http.ResponseWriter, r *http.Request) {
		for {
			if _, err := io.WriteString(w, large); err != nil || r.URL.Path != "/endless" {
				return
			}
		}
	}
	eachProtocol(t, serve, func(t *testing.T, c *Client, o *origin) {
		req := get(o.URL)
		req.MaxBody = int64(len(large))
		body := wantBody(t, c, req, large).Body
		if head, partial := body.Head(); len(head) != inMemory || !partial {
			t.Errorf("the head has %d bytes, partial %t", len(head), partial)
		}
		if want := fmt.Sprintf("%x", sha256.Sum256([]byte(large))); body.SHA256() != want {
			t.Errorf("the hash is %s, want %s", body.SHA256(), want)
		}
		if again, _ := io.ReadAll(body.Reader()); string(again) != large {
			t.Error("a second reading differs")
		}
		req.MaxBody--
		wantFailure(t, c, req, classify.Permanent, CodeTooLarge)
		req.URL += "/endless"
		wantFailure(t, c, req, classify.Permanent, CodeTooLarge)
	})
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	t.Setenv("TMPDIR", filepath.Join(temp, "missing"))
	v := wantFailure(t, newTestClient(t), get(newOrigin(t, serve).plain().URL), classify.Transport, classify.CodeResources)
	if v.Scope != classify.ScopeWorker {
		t.Errorf("with no folder to spill to: %+v", v)
	}
}

func TestNilBodyIsEmpty(t *testing.T) {
	var b *Body
	all, err := io.ReadAll(b.Reader())
	if err != nil || len(all) > 0 || b.Size() != 0 || b.SHA256() != fmt.Sprintf("%x", sha256.Sum256(nil)) {
		t.Errorf("got %q, %v and %s", all, err, b.SHA256())
	}
}

// BenchmarkDo includes a bare server, which runs in the same process.
func BenchmarkDo(b *testing.B) {
	for name, body := range map[string]string{"identity": page, "gzip": pack("gzip", page)} {
		b.Run(name, func(b *testing.B) {
			answer := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s", name, len(body), body)
			address, _ := scripted(b, func(int32) (string, bool) { return answer, true })
			c, req := newTestClient(b), get(address+"/item/1")
			req.Header, req.Timeout = http.Header{"User-Agent": {"heed"}}, config.Timeout{Read: time.Minute, Total: time.Minute}
			b.ReportAllocs()
			b.SetParallelism(8)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					resp, err := c.Do(b.Context(), req)
					if err != nil || resp.Body.Size() != int64(len(page)) {
						b.Errorf("got %d bytes and %v", resp.Body.Size(), err)
					}
					resp.Close()
				}
			})
		})
	}
}
