package worker

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/wire/dispatch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

// A brokenLine drops the connection after some bytes of a body.
type brokenLine struct {
	http.ResponseWriter
	left int
}

func (l *brokenLine) Write(p []byte) (int, error) {
	if len(p) > l.left {
		_, _ = l.ResponseWriter.Write(p[:l.left])
		_ = http.NewResponseController(l.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	l.left -= len(p)
	return l.ResponseWriter.Write(p)
}

// download retries a ticket as the scheduler does, and counts the attempts that would be charged.
func (r *rig) download(t ticket.Ticket, between func(attempt int)) (last ticket.Report, charged int) {
	for attempt := 1; ; attempt++ {
		last = r.do(t)
		if last.Verdict.Class != classify.OK && !last.Advanced {
			charged++
		}
		if last.Verdict.Class == classify.OK || charged == 3 {
			return last, charged
		}
		if last.Partial != nil {
			t.Partial = last.Partial.OrNil()
		}
		t.Token.Serial += "+"
		between(attempt)
	}
}

func TestADownloadGoesOnFromWhereItWasCut(t *testing.T) {
	const size, cutAfter = 350_000, 100_000
	files := []string{noise(1, size), noise(2, size)}
	longAgo := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name                string
		etag                string // with the version in it
		changes, losesParts bool
		drops               string // a header of the request
		requests, charged   int
	}{
		{name: "by its ETag", etag: `"v%d"`, requests: 4},
		{name: "by its date", requests: 4},
		{name: "the file changes", etag: `"v%d"`, changes: true, requests: 5, charged: 1},
		{name: "it changes, and If-Range is ignored", etag: `"v%d"`, changes: true, drops: "If-Range", requests: 6, charged: 1},
		{name: "a part is lost", etag: `"v%d"`, losesParts: true, requests: 8, charged: 1},
		{name: "Range is ignored", etag: `"v%d"`, drops: "Range", requests: 4, charged: 3},
		{name: "a weak ETag", etag: `W/"v%d"`, requests: 3, charged: 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			var version, requests atomic.Int32
			site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				requests.Add(1)
				req.Header.Del(c.drops)
				if c.etag != "" {
					w.Header().Set("Etag", fmt.Sprintf(c.etag, version.Load()))
				}
				if req.Header.Get("Range") == "" || c.changes { // a 206 need not repeat it
					w.Header().Set("Content-Disposition", "attachment; filename=disk.img")
				}
				http.ServeContent(&brokenLine{w, cutAfter}, req, "", longAgo, strings.NewReader(files[version.Load()]))
			}))
			defer site.Close()
			r := newRig(t, "")
			last, charged := r.download(r.ticket(site.URL), func(attempt int) {
				if attempt == 1 && c.changes {
					version.Store(1)
				}
				if attempt == 1 && c.losesParts {
					r.must(r.opts.Store.DeleteAll(t.Context(), "jobs/"+job+"/parts/"))
				}
			})
			if int(requests.Load()) != c.requests || charged != c.charged {
				t.Fatalf("%d requests, %d charged; want %d and %d. The last: %+v", requests.Load(), charged, c.requests, c.charged, last.Verdict)
			}
			if charged == 3 {
				return
			}
			h := last.Answer.Header
			if r.body(last) != files[version.Load()] || last.Answer.Status != 200 || h.Get("Content-Length") != strconv.Itoa(size) || h.Get("Content-Disposition") == "" {
				t.Errorf("got status %d, %v and a body of %d bytes", last.Answer.Status, h, last.Answer.Size)
			}
			for key, err := range r.opts.Store.List(t.Context(), "jobs/"+job+"/parts/") {
				t.Errorf("the store still holds %q, or cannot say: %v", key, err)
			}
		})
	}
}

func TestTheSchedulerHearsHowFarALargeBodyHasCome(t *testing.T) {
	finish := make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(3<<20))
		_, _ = w.Write(make([]byte, 2<<20))
		_ = http.NewResponseController(w).Flush()
		select {
		case <-finish:
		case <-req.Context().Done():
		}
	}))
	defer site.Close()
	r := newRig(t, "")
	r.release(r.ticket(site.URL))
	want := []dispatch.Download{{Job: job, Received: 2 << 20, Total: 3 << 20}}
	r.until("the progress", func() bool { return slices.Equal(r.member.Downloads, want) })
	close(finish)
	r.until("its end", func() bool { return len(r.member.Downloads) == 0 })
}
