package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/exit"
)

func TestTheDownloadExample(t *testing.T) {
	u := newUser(t)
	archive := strings.Repeat("0123456789", 300_000)
	var resumedAt atomic.Value
	site := siteOf(t, map[string]http.HandlerFunc{
		"/releases/{$}": func(w http.ResponseWriter, _ *http.Request) {
			sendAs(w, "text/html", `<a href="../">up</a> <a href="tides%%201.0.zip">tides</a>`)
		},
		"/releases/{file}": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"1"`)
			if asked := r.Header.Get("Range"); asked != "" {
				resumedAt.Store(asked)
				http.ServeContent(w, r, "tides.zip", time.Time{}, strings.NewReader(archive))
				return
			}
			w.Header().Set("Accept-Ranges", "bytes")
			w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
			sendAs(w, "application/zip", "%s", archive[:2_000_000])
		},
	})
	u.example("download", "files.example.com", hostOf(site))

	u.run("heed run "+site.URL+"/releases/ --bodies named"+configured, exit.OK, "2 completed")
	got, err := os.ReadFile(u.path("heed-out/bodies/" + strings.ReplaceAll(hostOf(site), ":", "_") + "/releases/tides 1.0.zip"))
	if string(got) != archive || resumedAt.Load() != "bytes=2000000-" {
		t.Errorf("got %d bytes and %v, resumed with %v", len(got), err, resumedAt.Load())
	}
}

func TestMaxBodyReachesTheWorker(t *testing.T) {
	site := siteOf(t, map[string]http.HandlerFunc{"/file": func(w http.ResponseWriter, _ *http.Request) {
		sendAs(w, "text/plain", "%2000s", "end")
	}})
	newUser(t).run("heed run "+site.URL+"/file --max-body 1KiB", exit.Failures, "max_body, 1.0 KiB")
}
