package worker

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/pkg/classify"
)

func TestTheEstimateCoversATree(t *testing.T) {
	for _, row := range []string{`<li class="row"><a href="/p">Oak</a> <b>4.50</b></li>`, "<br>", "<p>x", "<p>" + strings.Repeat("tide ", 50)} {
		page := bytes.Repeat([]byte(row), (1<<20)/len(row))
		var size markupSize
		_, _ = size.Write(page)
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		root, _ := html.Parse(bytes.NewReader(page))
		runtime.GC()
		runtime.ReadMemStats(&after)
		runtime.KeepAlive(root)
		if took := int64(after.HeapAlloc) - int64(before.HeapAlloc); took > size.cost() {
			t.Errorf("%.20s: the tree took %d bytes, and the estimate is %d", row, took, size.cost())
		}
	}
}

func TestAPageTooLargeForMemoryFailsAlone(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		filler := map[string]string{"/dense": "<b>x</b>", "/wordy": "low tide"}[r.URL.Path]
		_, _ = io.WriteString(w, "<html><h1>Tides</h1>"+strings.Repeat(filler, 1<<18))
	}))
	defer site.Close()
	small := func(o *Options) { o.Memory = 32 << 20 }
	r := newRig(t, "defaults: {extract: {name: {css: h1}}}", small)
	all := r.tickets([]string{site.URL + "/dense", site.URL + "/wordy", site.URL + "/wordy?2", site.URL + "/wordy?3"})
	r.release(all...)
	dense := r.report(all[0])
	r.wantVerdict(dense, classify.Permanent, fetch.CodeTooLarge)
	if !strings.Contains(dense.Verdict.Reason, "GOMEMLIMIT") {
		t.Errorf("the reason gives no cure: %s", dense.Verdict.Reason)
	}
	for _, wordy := range all[1:] {
		if report := r.report(wordy); len(report.Answer.Records) != 1 {
			t.Errorf("got %+v and no record", report.Verdict)
		}
	}

	unread := newRig(t, "", small)
	unread.wantVerdict(unread.do(unread.ticket(site.URL+"/dense")), classify.OK, "")
}
