//go:build unix

package integration

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/testkit/tab"
)

// tlsProxyConfig passes on neither the host nor the scheme that the browser asked for, as nginx does unless told to.
const tlsProxyConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	access_log off;
	server {
		listen %s ssl;
		ssl_certificate %s;
		ssl_certificate_key %s;
		location / { proxy_pass %s; }
	}
}`

func startTLSProxy(f *fleet, to string) (url string) {
	addr, c := testkit.FreeAddr(f.t), testkit.NewCertificate(f.t)
	config := f.write("nginx.conf", fmt.Sprintf(tlsProxyConfig, addr, c.File, c.KeyFile, to))
	testkit.Start(f.t, testkit.Need(f.t, "nginx"), "-p", filepath.Dir(config), "-c", config, "-e", "stderr").WaitListening(addr)
	f.env = append(f.env, "SSL_CERT_FILE="+c.File)
	return "https://" + addr
}

func withPassword(url, token string) string { return strings.Replace(url, "//", "//ann:"+token+"@", 1) }

// paste runs the first command that a page shows, in a shell with no HEED_SERVER.
func (f *fleet) paste(b tab.Tab) {
	f.t.Helper()
	shell := exec.Command("sh", "-c", b.Text(`document.querySelector(".command").textContent`))
	shell.Env = append(slices.Clone(f.env), "PATH="+testkit.Binaries(f.t))
	wantExit(f.t, testkit.StartCommand(f.t, shell), 0)
}

func TestAnOperatorActsInABrowser(t *testing.T) {
	t.Run("on a folder", func(t *testing.T) {
		t.Parallel()
		f := newFleet(t, "defaults: {rate: 50/s}")
		f.env = append(f.env, "HEED_READ_TOKEN=only-look")
		home := f.start(1).schedulers[0].url
		b := tab.New(t)
		operate(f, b, home)

		b.Open(withPassword(home, "only-look") + "/source?name=" + "paused.example")
		b.Await("Your token can only look")
		b.Text(`document.body.insertAdjacentHTML("beforeend", '<form id="own" method="post" action="/actions/resume"><input name="source" value="paused.example"></form>'), own.submit()`)
		b.Await("Not allowed")

		b.Open(withPassword(home, apiToken))
		b.Await("paused.example is paused")
		f.redis.Kill()
		b.Await("Nothing can be fetched", "Redis", "down; trying again")
		b.Open(withPassword(home, apiToken))
		b.Await("Nothing can be fetched", "Redis", "down; trying again")
		f.startRedis()
		b.Await("paused.example is paused", "live")
	})
	t.Run("on S3, through a TLS proxy and a standby", func(t *testing.T) {
		t.Parallel()
		f := newFleet(t, "defaults: {rate: 50/s}")
		f.useMemoryS3()
		home := startTLSProxy(f, f.start(1).addScheduler().url)
		operate(f, tab.New(t), home)
	})
}

func operate(f *fleet, b tab.Tab, home string) {
	var fixed atomic.Bool
	site := testkit.NewSite(f.t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/Item/3" && !fixed.Load() {
			http.NotFound(w, r)
		} else {
			testkit.Page(w, r)
		}
	})
	source := strings.TrimPrefix(site.URL, "http://")
	wantExit(f.t, f.heed("source", "pause", "paused.example"), 0) // so the job never ends, and nothing is sent there
	f.submit("nightly", append(site.URLs("/Item/", 5), "https://paused.example/"))

	b.Open(withPassword(home, apiToken))
	b.Search(" NIGHT ")
	b.Await("List all 2 missing pages", "http_404", "no forecast while paused.example waits")
	b.Search(source + "/item/3")
	b.Await("Reload the page for later attempts", "GET", "404")
	b.Text("history.back()")
	b.Await("List all 2 missing pages")
	fixed.Store(true)
	b.Press("Retry the failed tasks")
	b.Await("Retrying 1 task", "List all 1 missing page")
	b.Press("results.jsonl")
	testkit.Eventually(f.t, "the download", func() bool {
		results, _ := os.ReadFile(filepath.Join(b.Downloads, "nightly-results.jsonl"))
		return strings.Count(string(results), `"outcome":"completed"`) == 5
	})

	b.Open(withPassword(home, apiToken))
	b.Search(source)
	b.Press("Pause")
	b.Await("It stays paused", "heed source resume "+source+" --server "+home)
	f.paste(b)
	b.Press("Pause")
	b.Press("Resume")
	b.Await("The source is resumed")
	b.Press("Forget what was learned…")
	b.Press("Forget it")
	b.Await("is forgotten")

	b.Open(withPassword(home, apiToken) + "/jobs/nightly")
	b.Press("Cancel the job…")
	b.Press("Leave it as it is")
	b.Await("List all 1 missing page")
	b.Text("history.back()")
	b.Press("Cancel the job")
	b.Await("The job is cancelled")
	b.Search("paused")
	b.Await("1 missing page", "cancelled")
	b.Text("history.back()")
	b.Await("Download the results")
	wantExit(f.t, f.heed("delete", "nightly"), 0)
	b.Await("It has been deleted", "Back to the overview") // so the page has gone on refreshing after Back
	wantText(f.t, "the log", f.schedulers[0].Output(), `"action":"cancel","job":"nightly","user":"ann"`)
}

func TestAnIncidentLinksToItsTraceInJaeger(t *testing.T) {
	t.Parallel()
	query, otlp, _ := jaegerStart(t)
	f := newFleet(t, "trace_url: 'http://"+query+"/api/traces/{id}'\ndefaults: {robots: ignore}")
	f.env = append(f.env, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+otlp, "OTEL_BSP_SCHEDULE_DELAY=100")
	site := testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	f.start(1).submit("nightly", site.URLs("/item/", 3))
	b := tab.New(t)
	b.Open(withPassword(f.schedulers[0].url, apiToken))
	b.Await("is throttling requests", "trace")
	link := b.Text(`[...document.links].find(a => a.textContent == "trace").href`)
	testkit.Eventually(t, "the trace to arrive", func() bool { return len(jaegerAsk(t, query, "/"+filepath.Base(link))) == 1 })
	b.Press("trace")
	b.Await("heed.job", site.URL)
}

func TestAnIncidentOutlivesItsScheduler(t *testing.T) {
	t.Parallel()
	site := testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		http.Error(w, "slow down", http.StatusTooManyRequests)
	})
	f := newFleet(t, "defaults: {robots: ignore}").start(1)
	f.submit("nightly", site.URLs("/item/", 3))
	incident := func() string {
		type incidents struct {
			Items []struct {
				Kind, Reason, Since string
				Queued              int
				Sample              struct{ URL, Job string }
			}
		}
		return fmt.Sprint(watch(f, "/incidents", "an incident", func(a incidents) bool { return len(a.Items) == 1 }))
	}
	before := incident()
	f.restartAll("nightly")
	if after := incident(); after != before || !strings.Contains(after, site.URL) {
		t.Errorf("before a restart it was %s, and after it %s", before, after)
	}
}
