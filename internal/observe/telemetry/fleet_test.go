package telemetry

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/heed/heed/internal/observe/alert"
	"github.com/heed/heed/internal/testkit"
)

const policy = `
allow_networks: [127.0.0.0/8]
alerts: {webhook: "${HOOK}"}
trace_url: http://jaeger.example/trace/{id}
defaults: {rate: 40/s, breaker: {cooldown: 500ms, max_cooldown: 1s}, retry: {server: {base: 10ms, cap: 50ms}}}
`

func TestAnOutageIsToldOnceAcrossARestart(t *testing.T) {
	var (
		served       atomic.Int64
		mended, deaf atomic.Bool
		mu           sync.Mutex
		alerts       []alert.Alert
	)
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		if served.Add(1) > 10 && !mended.Load() {
			http.Error(w, "down", http.StatusBadGateway)
		} else {
			testkit.Page(w, r)
		}
	})
	deaf.Store(true)
	hook := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		var a alert.Alert
		if r.URL.Path == "/v1/traces" {
			return
		}
		if deaf.Load() || json.NewDecoder(r.Body).Decode(&a) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		alerts = append(alerts, a)
	})
	heard := func() []alert.Alert {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(alerts)
	}

	dir, addr := t.TempDir(), testkit.FreeAddr(t)
	if err := os.WriteFile(filepath.Join(dir, "heed.yaml"), []byte(policy), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"HEED_REDIS=redis://" + testkit.Redis(t), "HEED_STORE=file://" + filepath.Join(dir, "store"), "OTEL_EXPORTER_OTLP_ENDPOINT=" + hook.URL}
	start := func(line string) *testkit.Process {
		args := strings.Fields(line)
		cmd := exec.Command(filepath.Join(testkit.Binaries(t), args[0]), args[1:]...)
		cmd.Dir, cmd.Env = dir, env
		return testkit.StartCommand(t, cmd)
	}
	command := "scheduler --config heed.yaml --listen " + addr
	if p := start(command); p.Wait() != 2 || !strings.Contains(p.Output(), "HOOK is not set") {
		t.Fatal("a scheduler started with no address for its alerts")
	}
	env = append(env, "HOOK="+hook.URL+"/s3cret")
	first := start(command)
	first.WaitListening(addr)
	start("worker")
	start("heed submit --server http://" + addr + " --job nightly " + strings.Join(site.URLs("/item/", 60), " "))

	testkit.Eventually(t, "an alert to be refused", func() bool { return hook.Count("/s3cret") > 0 })
	awaitMetrics(t, addr, `heed_attempts_total{class="server"`, `heed_incidents{kind="circuit_open"`, "heed_alerts_pending 1")
	first.Kill()
	deaf.Store(false)
	second := start(command)
	testkit.Eventually(t, "the alert", func() bool { return len(heard()) > 0 })
	mended.Store(true)
	testkit.Eventually(t, "its end", func() bool { return len(heard()) > 1 })
	awaitMetrics(t, addr, "heed_tasks_deferred 0", "heed_alerts_pending 0")
	if second.Signal(syscall.SIGTERM); second.Wait() != 0 || hook.Count("/v1/traces") == 0 {
		t.Error("the scheduler did not send its spans and stop cleanly")
	}

	got := heard()
	began, ended := got[0], got[1]
	if len(got) != 2 || began.Kind != "circuit_open" || ended.Kind != alert.Recovered || began.Incident != ended.Incident {
		t.Fatalf("the hook heard %+v", got)
	}
	if s := began.Sample; s.Status != http.StatusBadGateway || s.Evidence == "" || s.TraceURL == "" || began.Queued == 0 || !slices.Contains(began.Jobs, "nightly") {
		t.Errorf("the alert is %+v", began)
	}
	if log := first.Output(); !strings.Contains(log, `"trace_id":"`+began.Sample.TraceID) || strings.Contains(log+second.Output(), "s3cret") {
		t.Error("want the sample's trace id in the log, and not the webhook")
	}
}

func awaitMetrics(t *testing.T, addr string, series ...string) {
	t.Helper()
	testkit.Eventually(t, "the metrics "+strings.Join(series, " and "), func() bool {
		resp, err := http.Get("http://" + addr + "/metrics")
		if err != nil {
			return false
		}
		defer func() { _ = resp.Body.Close() }()
		page, _ := io.ReadAll(resp.Body)
		return !slices.ContainsFunc(series, func(s string) bool { return !strings.Contains(string(page), "\n"+s) })
	})
}
