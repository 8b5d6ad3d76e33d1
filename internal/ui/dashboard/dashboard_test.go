package dashboard_test

import (
	"context"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/ui/dashboard"
	"github.com/heed/heed/internal/wire/status"
)

var hrefs = regexp.MustCompile(`href="([^"]*)"`)

func TestEveryLinkLeadsToAPageAndEvidenceIsNeverOne(t *testing.T) {
	for name, packed := range map[string]bool{"a fleet": true, "a local run": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, packed)
			queue, seen, types := []string{"/"}, map[string]bool{}, map[string]bool{}
			for ; len(queue) > 0; queue = queue[1:] {
				body, header := r.ask(r.url+queue[0], nil, http.StatusOK)
				if !strings.Contains(header.Get("Content-Security-Policy"), "default-src 'none'") || header.Get("X-Content-Type-Options") != "nosniff" {
					t.Errorf("%s has the headers %v", queue[0], header)
				}
				if strings.Contains(queue[0], "/evidence") {
					disposition, _, _ := strings.Cut(header.Get("Content-Disposition"), ";")
					types[header.Get("Content-Type")+" "+disposition] = true
					continue
				}
				if strings.Contains(body, "<b id") {
					t.Errorf("%s has the site's markup", queue[0])
				}
				for _, link := range hrefs.FindAllStringSubmatch(body, -1) {
					if path := html.UnescapeString(link[1]); !strings.HasPrefix(path, "/") {
						t.Errorf("%s links to %s", queue[0], path)
					} else if !seen[path] {
						seen[path], queue = true, append(queue, path)
					}
				}
			}
			if len(types) != 2 || !types["text/plain; charset=utf-8 "] || !types["application/octet-stream attachment"] {
				t.Errorf("evidence was served as %v", types)
			}
			for _, path := range []string{
				"/nothing", "/jobs/none", "/source?name=none", "/jobs/nightly/source", "/jobs/nightly/task?q=none",
				"/jobs/nightly/evidence?ref=" + url.QueryEscape("evidence/../.heed/format.json 5"),
				"/jobs/nightly/evidence?ref=" + url.QueryEscape("evidence/ab/lost.html 5"),
				"/jobs/nightly/evidence?ref=" + url.QueryEscape("evidence/ab/lost.html 5 ../job.json 0"),
			} {
				r.ask(r.url+path, nil, http.StatusNotFound)
			}
		})
	}
}

func TestItSaysWhatIsWrongAndWhatToType(t *testing.T) {
	r := newRig(t, true)
	r.get("/", "1 incident", "blocked", "heed source resume fence --server "+r.url, "no forecast while fence waits", "403 · ", "nightly", "ready")
	r.get("/jobs/nightly", "http_404", "It refuses everything", "heed retry nightly", "heed export nightly")
	r.get("/jobs/nightly/source?name=fence", "credentials and headers", "heed explain --source fence --job nightly")
	r.get("/jobs/nightly/task?q="+url.QueryEscape(r.gone()), "permanent", "404", "evidence")
	r.get("/jobs/nightly/task?q="+url.QueryEscape(r.fence.URLs("/item/", 20)[19]), "deferred", "blocked")
	r.ask(r.url+"/jobs/nightly", func(req *http.Request) { req.Method = http.MethodPost }, http.StatusMethodNotAllowed)
}

func TestAListThatIsNotWholeNeverLooksComplete(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), site: testkit.NewSite(t, testkit.Page)}
	r.start("defaults: {robots: ignore}", true)
	_, _, err := r.fleet.Open(t.Context(), scheduler.Spec{Name: "nightly"})
	r.check(err)
	r.add("first", r.site.URL)
	testkit.Eventually(t, "the page", func() bool { return r.job().Completed == 1 })
	r.get("/", "1 warning")
	r.get("/jobs/nightly", "list_incomplete")
	r.get("/jobs/nightly/tasks", "No task is missing, but pages may be", "list_incomplete")

	r.check(r.fleet.Seal(t.Context(), "nightly"))
	r.get("/jobs/nightly/tasks", "No page is missing")
}

func TestADamagedJobIsAnIncident(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	record, err := store.OpenFolder(filepath.Join(r.dir, delivery.StoreFolder))
	r.check(err)
	recordJob(t, record, "hurt", 1, 1, 5)
	const lost = "jobs/hurt/job.json"
	r.check(record.Delete(t.Context(), lost))
	r.start("", true)
	r.get("/", "1 incident", `<a href="/jobs/hurt">hurt</a> is damaged`, lost, "heed delete hurt --server "+r.url)
	r.get("/jobs/hurt", "its counts may be wrong", lost, "heed delete hurt")
	if page, _ := r.ask(r.url+"/jobs/hurt/tasks", nil, http.StatusConflict, "This job is damaged", lost); strings.Contains(page, "down") {
		t.Errorf("the fleet is up:\n%s", page)
	}
}

// traced is a fleet whose incidents have traces.
type traced struct {
	dashboard.Scheduler
	config *config.Config
}

func (s traced) Config() *config.Config { return s.config }

func (s traced) Troubles(ctx context.Context) ([]status.Trouble, error) {
	troubles, err := s.Scheduler.Troubles(ctx)
	for i := range troubles {
		troubles[i].Sample.TraceID = "0af7"
	}
	return troubles, err
}

func TestAnIncidentLeadsToItsTrace(t *testing.T) {
	r := newRig(t, true)
	policy, err := config.Parse("test", []byte("trace_url: https://jaeger.example/trace/{id}"), config.Overrides{})
	r.check(err)
	o := r.options
	o.Scheduler = traced{r.fleet, policy}
	r.ask(r.serve(o), nil, http.StatusOK, `href="https://jaeger.example/trace/0af7"`)
}

// counting counts the objects that are read.
type counting struct {
	store.Reader
	reads atomic.Int64
}

func (c *counting) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	c.reads.Add(1)
	return c.Reader.Get(ctx, key)
}

func TestARefreshDoesNotReadTheJournalAgain(t *testing.T) {
	r := newRig(t, true)
	counted := &counting{Reader: r.fleet}
	r.options.Store = counted
	r.url = r.serve(r.options)
	testkit.Eventually(t, "the journal to be read", func() bool { return !strings.Contains(r.get("/jobs/nightly"), "still being read") })
	testkit.Eventually(t, "refreshes that read nothing", func() bool { // the job may have had a last event to add
		before := counted.reads.Load()
		r.get("/", "nightly")
		r.get("/jobs/nightly", "http_404")
		r.get("/jobs/nightly/source?name=shop", "http_404")
		return counted.reads.Load() == before
	})
}

func TestWhoMayLook(t *testing.T) {
	r := newRig(t, true)
	for _, adjust := range []func(*http.Request){
		func(req *http.Request) { req.Header.Del("Authorization") },
		func(req *http.Request) { req.SetBasicAuth(token, "wrong") },
	} {
		if _, header := r.ask(r.url+"/jobs/nightly", adjust, http.StatusUnauthorized); !strings.HasPrefix(header.Get("WWW-Authenticate"), "Basic") {
			t.Errorf("got the headers %v", header)
		}
	}

	r.options.Tokens = &api.Tokens{}
	if _, err := dashboard.Listen(":0", r.options.Tokens); err == nil || !strings.Contains(err.Error(), "HEED_TOKEN") {
		t.Errorf("with no token, listening on every interface gave %v", err)
	}
	listener, err := dashboard.Listen("127.0.0.1:0", r.options.Tokens)
	r.check(err)
	stop, open := dashboard.Serve(listener, dashboard.New(r.options)), "http://"+listener.Addr().String()
	r.ask(open, func(req *http.Request) { req.Header.Del("Authorization") }, http.StatusOK, "nightly")
	r.ask(open, func(req *http.Request) { req.Host = "elsewhere.example" }, http.StatusForbidden)
	r.check(stop())
}

// A standby knows only who leads.
type standby struct {
	dashboard.Scheduler
	leader string
}

func (s *standby) Leader() (string, bool) { return s.leader, false }

func TestAStandbyShowsTheLeadersPages(t *testing.T) {
	r := newRig(t, true)
	behind := func(leader string) string {
		return r.serve(dashboard.Options{Scheduler: &standby{r.fleet, leader}, Tokens: r.options.Tokens, Log: slog.New(slog.DiscardHandler)})
	}
	second := behind(r.url)
	if _, header := r.ask(second+"/jobs/nightly", nil, http.StatusOK, "http_404", "--server "+second); len(header.Values("Content-Security-Policy")) != 1 {
		t.Errorf("got the headers %v", header)
	}
	r.ask(second, func(req *http.Request) { req.Header.Del("Authorization") }, http.StatusUnauthorized)
	r.url = second
	r.post("pause", "source=shop", func(req *http.Request) { req.Header.Set("Origin", second) }, http.StatusOK, "The source is paused")
	for _, leader := range []string{"", second, "http://" + testkit.FreeAddr(t)} {
		r.ask(behind(leader), nil, http.StatusServiceUnavailable, "no scheduler is leading")
	}
}
