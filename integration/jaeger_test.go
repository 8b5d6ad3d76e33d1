//go:build unix

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
)

func TestJaegerFindsAFailedTask(t *testing.T) {
	query, otlpHTTP, otlpGRPC := jaegerStart(t)
	for protocol, endpoint := range map[string]string{"http/protobuf": otlpHTTP, "grpc": otlpGRPC} {
		job := strings.ReplaceAll(protocol, "/", "-")
		t.Run(job, func(t *testing.T) {
			site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/item/3" {
					http.Error(w, "broken", http.StatusInternalServerError)
				} else {
					testkit.Page(w, r)
				}
			})
			urls := site.URLs("/item/", 20)
			results := jaegerRunFleet(t, job, urls, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
			failed := results[urls[3]]
			if failed.TraceID == "" || failed.Attempts < 2 {
				t.Fatalf("the failed task's result is %+v", failed)
			}

			var trace jaegerTrace
			testkit.Eventually(t, "the task's span under its trace_id", func() bool {
				if found := jaegerAsk(t, query, "/"+failed.TraceID); len(found) == 1 {
					trace = found[0]
				}
				return len(trace.named("task")) == 1 && len(trace.named("store")) == failed.Attempts
			})
			attempts := trace.named("attempt")
			if len(attempts) != failed.Attempts || len(trace.named("GET")) != failed.Attempts {
				t.Errorf("want %d attempts with a request each, got %+v", failed.Attempts, trace)
			}
			for _, name := range []string{"wait", "GET", "judge", "store"} {
				for _, s := range trace.named(name) {
					underAttempt := slices.ContainsFunc(attempts, func(a jaegerSpan) bool { return a.SpanID == s.References[0].SpanID })
					byWorker := slices.ContainsFunc(trace.Processes[s.ProcessID].Tags, func(t jaegerTag) bool { return t.Key == "heed.role" })
					if !underAttempt || !byWorker {
						t.Errorf("want a worker's span under an attempt, got %+v", s)
					}
				}
			}
			for _, a := range attempts {
				if len(a.References) != 1 || a.References[0].SpanID != trace.named("task")[0].SpanID {
					t.Errorf("an attempt is not the task's child: %+v", a)
				}
				if !a.failed() {
					t.Errorf("an attempt is not marked as an error: %+v", a)
				}
			}

			// The in-memory storage of Jaeger 1.75 finds nothing for error=true, though it shows the tag.
			for _, tags := range []string{
				fmt.Sprintf(`{"heed.job":%q,"heed.outcome":"failed"}`, job),
				fmt.Sprintf(`{"heed.source":%q,"heed.class":"server"}`, failed.Source),
				fmt.Sprintf(`{"url.full":%q,"http.response.status_code":"500"}`, urls[3]),
			} {
				found := jaegerAsk(t, query, "?"+url.Values{"service": {"heed"}, "tags": {tags}}.Encode())
				if len(found) != 1 || strings.TrimLeft(found[0].TraceID, "0") != strings.TrimLeft(failed.TraceID, "0") {
					t.Errorf("a search for %s finds %+v, want only %s", tags, found, failed.TraceID)
				}
			}
		})
	}
}

type jaegerTrace struct {
	TraceID   string
	Spans     []jaegerSpan
	Processes map[string]struct{ Tags []jaegerTag }
}

type jaegerSpan struct {
	SpanID, OperationName, ProcessID string
	References                       []struct{ SpanID string }
	Tags                             []jaegerTag
}

type jaegerTag struct {
	Key   string
	Value json.RawMessage
}

func (s jaegerSpan) failed() bool {
	return slices.ContainsFunc(s.Tags, func(t jaegerTag) bool { return t.Key == "error" && string(t.Value) == "true" })
}

func (t jaegerTrace) named(operation string) []jaegerSpan {
	return slices.DeleteFunc(slices.Clone(t.Spans), func(s jaegerSpan) bool { return s.OperationName != operation })
}

func jaegerStart(t *testing.T) (query, otlpHTTP, otlpGRPC string) {
	cmd := exec.Command(testkit.Need(t, "jaeger"), "--config", "testdata/jaeger.yaml")
	query, otlpHTTP, otlpGRPC = testkit.FreeAddr(t), testkit.FreeAddr(t), testkit.FreeAddr(t)
	cmd.Env = []string{
		"QUERY_HTTP=" + query, "QUERY_GRPC=" + testkit.FreeAddr(t), "OTLP_HTTP=" + otlpHTTP, "OTLP_GRPC=" + otlpGRPC,
		"OTEL_TRACES_SAMPLER=always_off", // of its own work
	}
	jaeger := testkit.StartCommand(t, cmd)
	for _, addr := range []string{query, otlpHTTP, otlpGRPC} {
		jaeger.WaitListening(addr)
	}
	return query, otlpHTTP, otlpGRPC
}

// jaegerAsk returns the traces that the query API has at a path under /api/traces.
func jaegerAsk(t *testing.T, addr, path string) []jaegerTrace {
	resp, err := http.Get("http://" + addr + "/api/traces" + path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	var answer struct{ Data []jaegerTrace }
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		t.Fatalf("Jaeger answered %s: %v", resp.Status, err)
	}
	return answer.Data
}

// jaegerRunFleet has a scheduler and two workers run a job in which a task fails, and returns the results by URL.
func jaegerRunFleet(t *testing.T, job string, urls []string, otel ...string) map[string]delivery.Result {
	dir, addr := t.TempDir(), testkit.FreeAddr(t)
	const policy = "allow_networks: [127.0.0.0/8]\ndefaults: {rate: 10/s, retry: {server: {attempts: 2, base: 10ms, cap: 20ms}}}"
	if err := os.WriteFile(filepath.Join(dir, "heed.yaml"), []byte(policy), 0o600); err != nil {
		t.Fatal(err)
	}
	env := append([]string{"OTEL_BSP_SCHEDULE_DELAY=100", "HEED_REDIS=redis://" + testkit.Redis(t), "HEED_STORE=file://" + filepath.Join(dir, "store")}, otel...)
	start := func(program string, args ...string) *testkit.Process {
		cmd := exec.Command(filepath.Join(testkit.Binaries(t), program), args...)
		cmd.Dir, cmd.Env = dir, env
		return testkit.StartCommand(t, cmd)
	}
	start("worker")
	start("worker")
	start("scheduler", "--config", "heed.yaml", "--listen", addr).WaitListening(addr)
	if code := start("heed", append([]string{"run", "--server", "http://" + addr, "--job", job, "--out", "out"}, urls...)...).Wait(); code != int(exit.Failures) {
		t.Fatalf("heed run exited with %d", code)
	}

	text, err := os.ReadFile(filepath.Join(dir, "out", delivery.ResultsFile))
	if err != nil {
		t.Fatal(err)
	}
	results := map[string]delivery.Result{}
	for line := range bytes.Lines(text) {
		var r delivery.Result
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		results[r.URL] = r
	}
	return results
}
