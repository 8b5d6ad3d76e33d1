package main

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/ui/history"
)

func TestExplainALocalRun(t *testing.T) {
	u, site := newUser(t), newSite(t)
	fence := testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	u.write("urls.txt", append(fence.URLs("/item/", 20), site.URL+"/a", site.URL+"/gone")...)
	u.write("heed.yaml", "defaults: {rate: 100/s, robots: ignore}")
	u.run("heed explain "+site.URL+"/gone", exit.BadUsage, "heed-out holds no run")
	u.run("heed run urls.txt --config heed.yaml --patience 1m", exit.Deferred)

	u.run("heed explain "+site.URL+"/gone", exit.OK, "failed, after 1 attempt", "Attempt 1", "http_404", "decision   fail")
	var stories []history.Story
	if err := json.Unmarshal([]byte(u.run("heed explain --json "+u.results("heed-out")[site.URL+"/gone"].ID.String(), exit.OK)), &stories); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(u.path(filepath.Join("heed-out", stories[0].Attempts[0].Evidence))); err != nil || stories[0].Attempts[0].Evidence == "" {
		t.Errorf("got %+v, %v", stories[0], err)
	}
	u.run("heed explain "+fence.URLs("/item/", 20)[19], exit.OK, "deferred", "blocked", "next try")
	u.run("heed explain --source "+hostOf(fence), exit.OK, "It refuses everything", "credentials and headers", "waiting until", "/item")
	u.run("heed explain --json --source "+hostOf(fence), exit.OK, `"pattern": "not_the_pace"`, `"median_ms"`)
	u.run("heed explain --source "+hostOf(site), exit.OK, "1 completed, 1 failed", "no pattern")

	u.run("heed explain --source shop", exit.BadUsage, hostOf(fence))
	u.run("heed explain "+site.URL+"/other", exit.BadUsage, "no task has that URL")
	u.run("heed explain", exit.BadUsage, "--source")
	u.run("heed explain x --job nightly", exit.BadUsage, "--server")
}

func TestExplainAFleetsJob(t *testing.T) {
	u, site := newUser(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+testkit.NewSite(t, func(http.ResponseWriter, *http.Request) {}).URL), newSite(t)
	u.write("urls.txt", site.URL+"/a", site.URL+"/gone")
	u.write("heed.yaml", "allow_networks: [127.0.0.0/8]", "trace_url: http://jaeger.example/trace/{id}", "defaults: {rate: 100/s}")
	addr, shared := testkit.FreeAddr(t), " --redis redis://"+testkit.Redis(t)+" --store file://"+filepath.ToSlash(u.path("store"))
	u.start("scheduler --config heed.yaml --listen " + addr + shared).WaitListening(addr)
	u.start("worker" + shared)
	server := " --server http://" + addr
	u.run("heed run urls.txt --job nightly --out shop"+server, exit.Failures)

	link := "http://jaeger.example/trace/" + u.results("shop")[site.URL+"/gone"].TraceID + "\n"
	u.run("heed explain "+site.URL+"/gone --job nightly"+server, exit.OK, "http_404", link, "heed export")
	if text := u.run("heed explain "+site.URL+"/gone --out shop"+server, exit.OK, filepath.Join("shop", "evidence")); strings.Contains(text, "heed export") {
		t.Errorf("the evidence is at hand, but got:\n%s", text)
	}
	u.run("heed explain --job nightly --source "+hostOf(site)+server, exit.OK, "1 completed, 1 failed")
	u.run("heed explain x --out shop", exit.BadUsage, "job nightly is on a fleet")
	u.run("heed explain "+site.URL+"/gone"+server, exit.OK, "http_404")
	u.run("heed submit urls.txt --job second"+server, exit.OK)
	u.run("heed explain x"+server, exit.BadUsage, "--job")
	u.run("heed explain x --job other"+server, exit.BadUsage, "no such job")
}

func TestAListThatOutlastsMaxTimeIsNamedAsTheCause(t *testing.T) {
	u, site := newUser(t), newSite(t)
	if err := syscall.Mkfifo(u.path("pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(u.path("pipe"), os.O_RDWR, 0) // it stays open, so the list never ends
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = pipe.Close() }()
	if _, err := pipe.WriteString(strings.Join(site.URLs("/item/", 3), "\n") + "\n"); err != nil {
		t.Fatal(err)
	}
	u.run("heed run pipe --max-time 200ms", exit.Deferred, "with a longer --max-time")
	u.run("heed explain "+site.URL+"/item/9", exit.BadUsage, "has not been read to its end")
}
