package heedhttp_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heed/heed/heedhttp"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/classify"
)

// tolerant keeps the circuit out of tests that fail on purpose.
const tolerant = quick + ", breaker: {failures: 100, ratio: 100%}"

func TestAnswersAreJudgedBySourcesRules(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, `{"error": {"code": "OVERDRAWN"}}`)
	_ = packer.Close()
	f := startFleet(t, tolerant+", expect: {contains: [/page]}, classify: [{json: error.code, equals: OVERDRAWN, class: invalid}]",
		func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/moved":
				http.Redirect(w, r, "/page", http.StatusFound)
			case "/gone":
				http.NotFound(w, r)
			case "/same":
				w.WriteHeader(http.StatusNotModified)
			case "/packed":
				w.Header().Set("Content-Encoding", "gzip")
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write(packed.Bytes())
			case "/cut":
				w.Header().Set("Content-Length", "100")
				_, _ = io.WriteString(w, "/page")
			default:
				testkit.Page(w, r)
			}
		})
	c := f.client(heedhttp.Options{})
	get := func(path string) (string, error) {
		req := f.request(http.MethodGet, path, nil)
		req.Header.Set("Accept-Encoding", "gzip") // so that net/http leaves the body alone
		req.Header.Set("If-None-Match", `"1"`)
		return read(c, req)
	}
	for path, want := range map[string]string{"/moved": "200 ", "/gone": "404 404 page not found", "/same": "304 "} {
		if got, err := get(path); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	_, err := get("/other")
	_ = failure(t, err, "missing_text")
	_, err = get("/packed")
	if e := failure(t, err, "source_rule"); e.Class != classify.Invalid || e.Status != 200 || !bytes.Equal(e.Body, packed.Bytes()) {
		t.Errorf("got %+v", e)
	}
	_, err = get("/cut")
	if e := failure(t, err, "cut_body"); e.Attempts != 2 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %+v", e)
	}
}

func TestOnlyWhatIsSafeIsSentAgain(t *testing.T) {
	var seen sync.Map
	f := startFleet(t, tolerant, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, again := seen.LoadOrStore(r.URL.Path, true)
		switch {
		case again:
			_, _ = w.Write(body)
		case r.URL.Path == "/throttled":
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/lost":
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	c := f.client(heedhttp.Options{})
	for _, test := range []struct {
		path, key string
		body      io.Reader
		code      string
	}{
		{"/bare", "", strings.NewReader("order"), "http_500"},
		{"/lost", "", strings.NewReader("order"), "outcome_unknown"},
		{"/stream", "1", io.MultiReader(strings.NewReader("order")), "http_500"},
		{"/keyed", "2", strings.NewReader("order"), ""},
		{"/throttled", "", strings.NewReader("order"), ""},
	} {
		req := f.request(http.MethodPost, test.path, test.body)
		if test.key != "" {
			req.Header.Set("Idempotency-Key", test.key)
		}
		got, err := read(c, req)
		if test.code == "" && got != "200 order" || test.code != "" && failure(t, err, test.code).Attempts != 1 {
			t.Errorf("%s: got %q, %v", test.path, got, err)
		}
	}
	if n := len(f.site.Hits()); n != 7 {
		t.Errorf("%d requests were sent, want 7", n)
	}
}

func TestASilentServerIsTimedOutAndRetried(t *testing.T) {
	f := startFleet(t, tolerant+", timeout: {total: 100ms}", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	_, err := f.get(f.client(heedhttp.Options{}), "/")
	if e := failure(t, err, "timeout"); e.Class != classify.Transport || e.Attempts != 3 {
		t.Errorf("got %+v", e)
	}
}

func TestALongBodyIsWholeAndKeepsItsSlot(t *testing.T) {
	long := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(long)
	f := startFleet(t, quick+", concurrency: 1", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(long) })
	c, impatient := f.client(heedhttp.Options{}), f.client(heedhttp.Options{Patience: 400 * time.Millisecond})
	// Each way to end must free the only slot, or the next could not start.
	for _, end := range []string{"read", "close", "cancel", "read"} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		t.Cleanup(cancel)
		resp, err := c.Do(f.request(http.MethodGet, "/long", nil).WithContext(ctx))
		f.check(err)
		t.Cleanup(func() { _ = resp.Body.Close() })
		if _, err := f.get(impatient, "/second"); err == nil {
			t.Error("a second request took the slot")
		}
		switch end {
		case "read":
			if got := must(io.ReadAll(resp.Body)); !bytes.Equal(got, long) {
				t.Errorf("got another body, of %d bytes", len(got))
			}
		case "close":
			f.check(resp.Body.Close())
		case "cancel":
			cancel()
		}
	}
}

func TestAStreamIsHandedOverBeforeItEnds(t *testing.T) {
	handed := make(chan struct{})
	f := startFleet(t, quick, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for i := range 2 {
			_, _ = fmt.Fprintf(w, "data: %d\n\n", i)
			_ = http.NewResponseController(w).Flush()
			<-handed
		}
	})
	resp, err := f.client(heedhttp.Options{}).Do(f.request(http.MethodGet, "/", nil))
	close(handed)
	f.check(err)
	defer func() { _ = resp.Body.Close() }()
	if got := must(io.ReadAll(resp.Body)); string(got) != "data: 0\n\ndata: 1\n\n" {
		t.Errorf("got %q", got)
	}
}

func TestCancellingEndsAWaitAndFreesASlot(t *testing.T) {
	sending, cancelSending := context.WithCancel(t.Context())
	defer cancelSending()
	f := startFleet(t, quick+", concurrency: 1", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			cancelSending()
			<-r.Context().Done()
		}
		testkit.Page(w, r)
	})
	c := f.client(heedhttp.Options{Patience: time.Minute})
	if _, err := read(c, f.request(http.MethodGet, "/slow", nil).WithContext(sending)); !errors.Is(err, context.Canceled) {
		t.Errorf("while sending: got %v", err)
	}

	f.check(f.Command(t.Context(), f.sourceName(), scheduler.Pause))
	waiting, cancelWaiting := context.WithCancel(t.Context())
	time.AfterFunc(200*time.Millisecond, cancelWaiting)
	if _, err := read(c, f.request(http.MethodGet, "/never", nil).WithContext(waiting)); !errors.Is(err, context.Canceled) {
		t.Errorf("while waiting: got %v", err)
	}
	f.check(f.Command(t.Context(), f.sourceName(), scheduler.Resume))
	if _, err := f.get(c, "/next"); err != nil || len(f.site.Hits()) != 2 {
		t.Errorf("got %v, after the requests %+v", err, f.site.Hits())
	}
}

func TestTheSchedulerIsToldNoSecret(t *testing.T) {
	const secret = "s3cr3t-value"
	f := startFleet(t, quick, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "session="+secret)
		testkit.Page(w, r)
	})
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse("http://" + f.addr)))
	between := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		if call := must(httputil.DumpRequest(r, true)); bytes.Contains(call, []byte(secret)) {
			t.Errorf("it was told %s", call)
		}
		forward.ServeHTTP(w, r)
	})
	req := f.request(http.MethodPost, "/#"+secret, strings.NewReader(secret))
	req.URL.User, req.Header["X-Api-Key"] = url.UserPassword("me", secret), []string{secret}
	resp, err := must(heedhttp.New(heedhttp.Options{Server: between.URL, Token: token})).RoundTrip(req)
	f.check(err)
	defer func() { _ = resp.Body.Close() }()
	if len(resp.Cookies()) != 1 || len(between.Hits()) != 2 {
		t.Errorf("got the cookies %v, after %d calls", resp.Cookies(), len(between.Hits()))
	}
}

func TestTheSchedulerIsToldTheRequestsTraceContext(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	told := make(chan string, 1)
	scheduler := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		told <- r.Header.Get("Traceparent")
		w.WriteHeader(http.StatusNotFound)
	})
	req := must(http.NewRequestWithContext(t.Context(), http.MethodGet, scheduler.URL, nil))
	req.Header.Set("Traceparent", parent)
	_, err := read(&http.Client{Transport: must(heedhttp.New(heedhttp.Options{Server: scheduler.URL}))}, req)
	if got := <-told; got != parent || err == nil {
		t.Errorf("it was told %q, and the request ended with %v", got, err)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, o := range []heedhttp.Options{{}, {Server: "redis://localhost"}, {Server: "http://me:pw@localhost"}, {Server: "localhost:1", Patience: -1}} {
		if _, err := heedhttp.New(o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
}

func TestUsersLinkLittle(t *testing.T) {
	modules := must(exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".").Output())
	for module := range strings.FieldsSeq(string(modules)) {
		if !strings.HasPrefix(module, "golang.org/x/") && !strings.HasPrefix(module, "github.com/tidwall/") && !strings.HasSuffix(module, "/heed") {
			t.Errorf("heedhttp links %s", module)
		}
	}
}
