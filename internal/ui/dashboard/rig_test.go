package dashboard_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/ui/dashboard"
	"github.com/heed/heed/pkg/tasks"
)

const (
	token, readToken = "letmein", "onlylook"
	// markup is what the site puts wherever it can. If it is ever taken for HTML, the title shows it.
	markup = `<script>document.title="ran"</script><b id="planted">`
)

// A rig is a real fleet with a job that has pages, failures and a blocked source, and its dashboard.
type rig struct {
	t           *testing.T
	fleet       *local.Fleet
	dir, url    string
	site, fence *testkit.Site
	options     dashboard.Options
	log         logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func newRig(t *testing.T, packed bool) *rig {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	r.site = testkit.NewSite(t, func(w http.ResponseWriter, req *http.Request) {
		switch {
		case strings.HasPrefix(req.URL.Path, "/gone"):
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, markup)
		case req.URL.Path == "/picture":
			w.Header().Set("Content-Type", "image/svg+xml")
			w.WriteHeader(http.StatusGone)
			_, _ = io.WriteString(w, "<svg>"+markup)
		default:
			testkit.Page(w, req)
		}
	})
	r.fence = testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	r.start("defaults: {rate: 200/s, robots: ignore}\nsources:\n"+
		"  shop: {hosts: ['"+r.site.URL[len("http://"):]+"']}\n  fence: {hosts: ['"+r.fence.URL[len("http://"):]+"']}\n", packed)

	_, _, err := r.fleet.Open(t.Context(), scheduler.Spec{Name: "nightly"})
	r.check(err)
	r.add("first", append(append(r.site.URLs("/item/", 10), r.gone(), r.site.URL+"/picture"), r.fence.URLs("/item/", 20)...)...)
	testkit.Eventually(t, "the shop to be done and the fence to block", func() bool {
		job, _ := r.fleet.Job(t.Context(), "nightly")
		troubles, _ := r.fleet.Troubles(t.Context())
		return job.Completed == 10 && job.Failed >= 2 && len(troubles) > 0
	})
	r.check(r.fleet.Flush(t.Context(), "nightly"))
	return r
}

// start starts the fleet and its dashboard. With packed, that is a fleet's, and otherwise a local run's.
func (r *rig) start(yaml string, packed bool) {
	policy, err := config.Parse("test", []byte(yaml), config.Overrides{})
	r.check(err)
	fleet, err := local.Start(r.t.Context(), r.dir, local.Options{Config: policy, StateDir: filepath.Join(r.dir, "state"), Engine: local.Builtin, Isolated: true, Packed: packed})
	r.check(err)
	r.t.Cleanup(func() { _ = fleet.Stop() })
	r.fleet = fleet

	tokens := &api.Tokens{}
	r.check(tokens.Set("older," + token))
	r.check(tokens.SetRead(readToken))
	r.options = dashboard.Options{Scheduler: r.fleet, Store: r.fleet, Tokens: tokens, Log: slog.New(slog.NewTextHandler(&r.log, nil))}
	if !packed {
		r.options.Dir = r.dir
	}
	r.url = r.serve(r.options)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) check(err error) {
	r.t.Helper()
	check(r.t, err)
}

func (r *rig) gone() string { return r.site.URL + "/gone" + markup }

func (r *rig) add(list string, urls ...string) {
	var all []tasks.Task
	for _, url := range urls {
		all = append(all, tasks.Task{URL: url})
	}
	r.addTasks("nightly", list, all...)
}

func (r *rig) addTasks(job, list string, all ...tasks.Task) {
	var rows []journal.Task
	for _, task := range all {
		rows = append(rows, journal.Task{ID: task.ID(), Task: task})
	}
	r.check(r.fleet.Add(r.t.Context(), job, list, rows))
}

func (r *rig) serve(o dashboard.Options) string {
	server := httptest.NewServer(dashboard.New(o))
	r.t.Cleanup(server.Close)
	return server.URL
}

// ask sends a request with the token, as adjust leaves it, and wants a status and some words.
func (r *rig) ask(url string, adjust func(*http.Request), status int, words ...string) (string, http.Header) {
	r.t.Helper()
	req, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, url, nil)
	r.check(err)
	if req.SetBasicAuth("anyone", token); adjust != nil {
		adjust(req)
	}
	resp, err := http.DefaultClient.Do(req)
	r.check(err)
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	r.check(err)
	body := string(data)
	if _, content, styled := strings.Cut(body, "</style>"); styled && strings.HasPrefix(body, "<!doctype") {
		body, _, _ = strings.Cut(content, "<script>")
	}
	if resp.StatusCode != status {
		r.t.Fatalf("%s: want %d, got %d and:\n%s", url, status, resp.StatusCode, body)
	}
	for _, word := range words {
		if !strings.Contains(body, word) {
			r.t.Fatalf("%s lacks %q:\n%s", url, word, body)
		}
	}
	return body, resp.Header
}

func (r *rig) get(path string, words ...string) string {
	r.t.Helper()
	body, _ := r.ask(r.url+path, nil, http.StatusOK, words...)
	return body
}

// whole gets a page once it has read all that it shows.
func (r *rig) whole(path string) (page string) {
	r.t.Helper()
	testkit.Eventually(r.t, "the journals to be read", func() bool {
		page = r.get(path)
		return !strings.Contains(page, "still being read") && !strings.Contains(page, "Still looking")
	})
	return page
}
