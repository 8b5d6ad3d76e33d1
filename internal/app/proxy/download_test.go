package proxy

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/app/local"
)

func TestADownloadKeepsItsSlotWhileItMoves(t *testing.T) {
	t.Parallel()
	const length = 6 * time.Second // past timeout.total, and the 3 s that a permit has beyond that
	var downloading, overlapped atomic.Bool
	began := make(chan struct{})
	site := httptest.NewServer(pages(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/large" {
			overlapped.Store(downloading.Load())
			return
		}
		downloading.Store(true)
		defer downloading.Store(false)
		close(began)
		w.Header().Set("Content-Type", "text/event-stream")
		for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
			_, _ = w.Write([]byte("data: more\n\n"))
			_ = http.NewResponseController(w).Flush()
		}
	}))
	defer site.Close()
	r := newRig(t, local.Builtin, brisk+"  concurrency: 1\n  timeout: {total: 2s}\n", nil)

	done := make(chan answer)
	go func() { done <- r.get(site.URL + "/large") }()
	<-began
	r.get(site.URL + "/small")
	(<-done).want(t, http.StatusOK, "ok", "")
	if overlapped.Load() {
		t.Error("a second request was sent during the download, with a concurrency of 1")
	}
}
