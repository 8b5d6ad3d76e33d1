package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/app/schedules"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/redis/ledger"
	"github.com/heed/heed/internal/redis/redisconn"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/internal/worker"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fleet is a leader, a standby and a worker. Requests go to the standby, so each tests both.
type fleet struct {
	t       *testing.T
	url     string
	doc     *openapi3.T
	unasked map[*openapi3.Operation]string
}

func startFleet(t *testing.T) *fleet {
	redis, record, log := testkit.Redis(t), must(store.OpenFolder(t.TempDir())), slog.New(slog.DiscardHandler)
	policy := must(config.Parse("test", []byte("allow_networks: [127.0.0.0/8]\ndefaults: {rate: 100/s}"), config.Overrides{}))
	connect := func() *ledger.Ledger {
		conn := must(redisconn.Open(t.Context(), redisconn.Private(redis, "")))
		t.Cleanup(func() { _ = conn.Close() })
		return must(ledger.Open(t.Context(), conn.Client))
	}
	start := func(run func(context.Context) error) {
		var running sync.WaitGroup
		running.Go(func() { _ = run(t.Context()) })
		t.Cleanup(running.Wait)
	}
	f := &fleet{t: t, doc: api.Described(t), unasked: map[*openapi3.Operation]string{}}
	for range 2 {
		server := httptest.NewUnstartedServer(nil)
		f.url = "http://" + server.Listener.Addr().String()
		s := scheduler.New(scheduler.Options{Ledger: connect(), Store: record, Memory: record, Config: policy, Address: f.url, Log: log})
		keeper := schedules.New(schedules.Options{Scheduler: s, Store: record, Log: log})
		server.Config.Handler = api.New(api.Options{Scheduler: s, Schedules: keeper, Store: record, Tokens: &api.Tokens{}, Log: log})
		server.Start()
		t.Cleanup(server.Close)
		start(s.Run)
		testkit.Eventually(t, "a scheduler to be ready", func() bool {
			leader, _ := s.Leader()
			return leader != "" && s.Ready()
		})
	}
	start(worker.New(worker.Options{Ledger: connect(), Store: record, Bodies: bodies.NewPacker(record), Name: "w", Slots: 8, Log: log}).Run)
	for path, item := range f.doc.Paths.Map() {
		for method, operation := range item.Operations() {
			f.unasked[operation] = method + " " + path
		}
	}
	return f
}

// ask sends a request such as "GET /v1/jobs", and holds the answer to openapi.yaml.
func (f *fleet) ask(request, body string, want int) []byte {
	f.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := must(http.NewRequestWithContext(f.t.Context(), method, f.url+path, strings.NewReader(body)))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		f.t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	answer := must(io.ReadAll(resp.Body))
	if resp.StatusCode != want {
		f.t.Fatalf("%s: got %s, want %d: %s", request, resp.Status, want, answer)
	}
	if err := f.conforms(req, resp, answer); err != nil {
		f.t.Errorf("%s: %v", request, err)
	}
	return answer
}

func (f *fleet) conforms(req *http.Request, resp *http.Response, answer []byte) error {
	parts := strings.SplitN(req.URL.Path, "/", 6)
	if len(parts) > 3 {
		parts[3] = "{" + strings.TrimSuffix(parts[2], "s") + "}"
	}
	if len(parts) > 5 {
		parts[5] = map[string]string{"objects": "{key}", "earlier": "{index}/{object}", "baseline": "{object}"}[parts[4]]
	}
	item := f.doc.Paths.Value(strings.Join(parts, "/"))
	operation := item.GetOperation(req.Method)
	for name := range req.URL.Query() {
		if operation.Parameters.GetByInAndName("query", name) == nil {
			return fmt.Errorf("the parameter %s is not described", name)
		}
	}
	described := operation.Responses.Default()
	if resp.StatusCode < 400 || resp.StatusCode == http.StatusTooManyRequests {
		delete(f.unasked, operation)
		if described = operation.Responses.Status(resp.StatusCode); described == nil {
			return errors.New("its status is not described")
		}
	}
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	content := described.Value.Content[kind]
	if content == nil && len(answer) > 0 {
		return fmt.Errorf("%s is not described", kind)
	}
	if !strings.HasSuffix(kind, "json") {
		return nil
	}
	for line := range bytes.Lines(answer) {
		if err := content.Schema.Value.VisitJSON(decode[any](line)); err != nil {
			return err
		}
	}
	return nil
}

func decode[T any](text []byte) (value T) {
	return *must(&value, json.Unmarshal(text, &value))
}

func (f *fleet) finished(job string) (j status.Job) {
	testkit.Eventually(f.t, "the job to finish", func() bool {
		j = decode[status.Job](f.ask("GET /v1/jobs/"+job, "", 200))
		return j.State != status.Running
	})
	return j
}

func TestEveryOperationAnswersAsDescribed(t *testing.T) {
	f := startFleet(t)
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/gone" {
			http.NotFound(w, r)
			return
		}
		testkit.Page(w, r)
	})
	source := "/v1/sources/" + strings.TrimPrefix(site.URL, "http://")

	f.ask("POST /v1/jobs", `{"name":"a"}`, 201)
	f.ask("POST /v1/jobs", `{"name":"a"}`, 200)
	f.ask("POST /v1/jobs/a/input?list=l&url_column=link&shard=1/1", "sku,link\n7,"+site.URL+"/page\n", 200)
	f.ask("POST /v1/jobs/a/rows?list=l", fmt.Sprintf(`{"task":{"url":%q}}`+"\n"+`{"task":{"url":"no URL"}}`, site.URL+"/gone"), 200)
	f.ask("POST /v1/jobs/a/seal", "", 204)
	if j := f.finished("a"); j.Completed != 1 || j.Failed != 2 {
		t.Errorf("got %+v", j)
	}

	base := decode[api.StoreInfo](f.ask("GET /v1/store", "", 200)).URL
	for line := range bytes.Lines(f.ask("GET /v1/jobs/a/results", "", 200)) {
		if r := decode[delivery.Result](line); r.Body != "" {
			key := strings.TrimPrefix(r.Body, base+"jobs/a/")
			body := f.ask(fmt.Sprintf("GET /v1/jobs/a/objects/%s?offset=%d&length=%d", key, *r.BodyOffset, *r.BodyLength), "", 200)
			if !bytes.Contains(body, []byte("/page")) || string(r.Meta) != `{"sku":"7"}` {
				t.Errorf("got %s with the body %s", line, body)
			}
		}
	}
	if n := decode[api.Retried](f.ask("POST /v1/jobs/a/retry?class=server", "", 200)).Retried; n != 0 {
		t.Errorf("retried %d tasks of a class that none has", n)
	}

	ask := fmt.Sprintf(`{"request":{"url":%q}`, site.URL+"/own")
	report := "POST /v1/permits/" + decode[permit.Grant](f.ask("POST /v1/permits", ask+"}", 201)).ID
	for i, want := range []permit.State{permit.Open, permit.Redeemed, permit.Unknown} {
		body := fmt.Sprintf(`%s,"status":200,"reading":%t}`, ask, i == 0)
		if r := decode[permit.Ruling](f.ask(report, body, 200)); r.Permit != want || r.Decision != permit.Accept {
			t.Errorf("report %d: got %+v", i+1, r)
		}
	}

	f.ask("POST "+source+"/pause", "", 204)
	if n := decode[permit.NoTurn](f.ask("POST /v1/permits", ask+`,"wait_ms":0}`, 429)); n.Code != "paused_by_operator" {
		t.Errorf("a paused source: got %+v", n)
	}
	f.ask("POST /v1/jobs", `{"name":"b"}`, 201)
	f.ask("POST /v1/jobs/b/input", site.URL+"/held", 200)
	if waits := decode[api.Page[status.Wait]](f.ask("GET /v1/jobs/b/waits", "", 200)).Items; len(waits) != 1 {
		t.Errorf("a paused source: got the waits %+v", waits)
	}
	first := decode[api.Page[status.Job]](f.ask("GET /v1/jobs?limit=1", "", 200))
	second := decode[api.Page[status.Job]](f.ask("GET /v1/jobs?limit=1&after="+first.Next, "", 200))
	if len(first.Items) != 1 || len(second.Items) != 1 || second.Items[0].Name != "b" || second.Next != "" {
		t.Errorf("got the pages %+v and %+v", first, second)
	}
	for _, path := range []string{source, "/v1/sources", "/v1/groups", "/v1/fleet", "/v1/incidents", "/v1/jobs/a/objects?prefix=input/", "/v1/openapi.yaml"} {
		f.ask("GET "+path, "", 200)
	}
	f.ask("PUT /v1/jobs/b/earlier/i/0", "chunk", 204)
	f.ask("PUT /v1/jobs/b/baseline/ready", "", 204)
	f.ask("PUT /v1/jobs/b/baseline/job.json", "{}", 400)
	f.ask("POST /v1/jobs/b/cancel", "", 204)
	if j := f.finished("b"); j.State != status.Cancelled || j.Excluded != 1 || site.Count("/held") != 0 {
		t.Errorf("got %+v", j)
	}
	f.ask("POST "+source+"/resume", "", 204)
	f.useSchedules(site.URL + "/page")
	for _, request := range []string{"POST " + source + "/forget", "POST /v1/jobs/a/flush", "POST /v1/jobs/a/verify", "DELETE /v1/jobs/a"} {
		f.ask(request, "", 204)
	}
	f.ask("GET /v1/jobs/a", "", 404)
	for _, request := range f.unasked {
		t.Errorf("%s is not tested", request)
	}
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	f := startFleet(t)
	f.ask("POST /v1/jobs", `{"name":"a"}`, 201)
	for _, c := range []struct {
		request, body string
		status        int
		says          string
	}{
		{"POST /v1/jobs", `{"name":"../a"}`, 400, "job name"},
		{"POST /v1/jobs", `{"nmae":"a"}`, 400, "nmae"},
		{"POST /v1/jobs", `{"name":"b","rules":"defaults: {rate: 1000/s}"}`, 400, "rate"},
		{"POST /v1/jobs", `{"name":"b","deadline":"1h"}`, 400, "RFC 3339"},
		{"DELETE /v1/jobs/a", "", 409, "cancel it first"},
		{"POST /v1/jobs", `{"name":"` + strings.Repeat("a", 2<<20) + `"}`, 413, "bytes"},
		{"POST /v1/jobs/a/input", "", 400, "the list"},
		{"POST /v1/jobs/a/input?shard=0/2", "https://example.com/", 400, "shard"},
		{"POST /v1/jobs/a/rows", "{}\n[", 400, "row 2"},
		{"POST /v1/jobs/none/input", "https://example.com/", 404, "no_job"},
		{"POST /v1/jobs/a/retry?class=bad", "", 400, "throttled"},
		{"GET /v1/jobs/none/results", "", 404, "no_job"},
		{"PUT /v1/jobs/none/earlier/i/0", "", 404, "no_job"},
		{"PUT /v1/jobs/a/earlier/i/.0", "", 400, "invalid_key"},
		{"GET /v1/jobs?limit=0", "", 400, "limit"},
		{"POST /v1/permits", `{"url":"http://127.0.0.1:1/"}`, 400, "url"},
		{"POST /v1/permits", `{"request":{"url":"ftp://127.0.0.1/"}}`, 400, "request.url"},
		{"POST /v1/permits", `{"request":{"url":"http://127.0.0.1:1/","method":"G T"}}`, 400, "request.method"},
		{"POST /v1/permits", `{"request":{"url":"http://127.0.0.1:1/","progress":"2"}}`, 400, "request.progress"},
		{"POST /v1/permits", `{"request":{"url":"http://127.0.0.1:1/"},"wait_ms":50001}`, 400, "wait_ms"},
		{"POST /v1/permits", `{"request":{"url":"http://127.0.0.1:1/"},"timeout_ms":-1}`, 400, "timeout_ms"},
		{"POST /v1/permits/p", `{"request":{"url":"http://127.0.0.1:1/"}}`, 400, "a status, or an error"},
		{"POST /v1/permits/p", `{"request":{"url":"http://127.0.0.1:1/"},"status":42}`, 400, "42"},
		{"POST /v1/permits/p", `{"request":{"url":"http://127.0.0.1:1/"},"error":"oops"}`, 400, "dns_failed"},
		{"POST /v1/permits/p", `{"request":{"url":"http://127.0.0.1:1/"},"status":200,"latency_ms":-1}`, 400, "latency_ms"},
		{"POST /v1/permits/p", `{"request":{"url":"http://127.0.0.1:1/"},"status":200,"final_url":"/a"}`, 400, "final_url"},
		{"GET /v1/sources/none", "", 404, "no_source"},
	} {
		if got := f.ask(c.request, c.body, c.status); !bytes.Contains(got, []byte(c.says)) {
			t.Errorf("%s: got %s, want %q in it", c.request, got, c.says)
		}
	}
	c := must(client.New(f.url, ""))
	defer c.Close()
	if _, err := c.Job(t.Context(), "none"); !errors.Is(err, scheduler.ErrNoJob) {
		t.Errorf("the client: got %v", err)
	}
}
