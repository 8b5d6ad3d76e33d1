package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
)

const policy = "allow_networks: [127.0.0.0/8]\ndefaults: {rate: 40/s}"

// An operator is a user with a scheduler and a worker.
type operator struct {
	*user
	addr              string
	scheduler, worker *testkit.Process
}

func newOperator(t *testing.T) *operator {
	o := &operator{user: newUser(t), addr: testkit.FreeAddr(t)}
	o.write("heed.yaml", policy)
	o.write("token", "old")
	o.env = append(o.env, "HEED_REDIS=redis://"+testkit.Redis(t), "HEED_STORE=file://"+o.path("store"),
		"HEED_SERVER=http://"+o.addr, "HEED_TOKEN_FILE="+o.path("token"))
	o.worker = o.start("worker")
	o.startScheduler()
	return o
}

func (o *operator) startScheduler() {
	o.scheduler = o.start("scheduler --config heed.yaml --listen " + o.addr)
	o.awaits("/v1/jobs", "old", "items")
}

// awaits waits until the scheduler's answer holds some text.
func (o *operator) awaits(path, token, text string) {
	o.t.Helper()
	testkit.Eventually(o.t, path+" to say "+text, func() bool {
		req, _ := http.NewRequestWithContext(o.t.Context(), http.MethodGet, "http://"+o.addr+path, nil)
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return false
		}
		defer func() { _ = resp.Body.Close() }()
		body, _ := io.ReadAll(resp.Body)
		return strings.Contains(string(body), text)
	})
}

func TestARunRidesOutItsSchedulersRestart(t *testing.T) {
	o, site := newOperator(t), newSite(t)
	urls := site.URLs("/item/", 100)
	o.write("urls.txt", urls...)

	run := o.start("heed run urls.txt")
	site.WaitHits(10)
	o.scheduler.Signal(syscall.SIGTERM)
	o.ends(o.scheduler, exit.OK)
	o.startScheduler()
	o.ends(run, exit.OK, "100 discovered = 100 completed")
	o.wantBodies("heed-out", site, urls)
	o.run("heed run urls.txt", exit.OK, "Nothing was left to do")

	o.run("heed run --fresh --bodies none "+urls[0], exit.OK, "1 discovered")
	if r := o.results("heed-out")[urls[0]]; !strings.HasPrefix(r.Body, "file://"+o.path("store/jobs/urls-")) {
		t.Errorf("with --bodies none, the body is %q", r.Body)
	}
	o.worker.Signal(syscall.SIGTERM)
	o.ends(o.worker, exit.OK)
}

func TestAJobsLife(t *testing.T) {
	o, site := newOperator(t), newSite(t)
	urls := site.URLs("/item/", 3)
	o.write("urls.txt", append(urls, site.URL+"/gone")...)

	o.run("heed submit urls.txt", exit.OK)
	o.run("heed submit urls.txt", exit.OK)
	var jobs []status.Job
	if err := json.Unmarshal([]byte(o.run("heed jobs --json", exit.OK)), &jobs); err != nil || len(jobs) != 1 {
		t.Fatalf("got %+v, %v; want one job", jobs, err)
	}
	name := jobs[0].Name
	o.awaits("/v1/jobs/"+name, "old", `"state":"finished"`)
	o.run("heed status "+name, exit.OK, "finished", "3 completed + 1 failed")
	o.run("heed export "+name, exit.OK, "3 completed + 1 failed")
	o.wantBodies("heed-out", site, urls)

	o.run("heed source pause "+hostOf(site), exit.OK)
	o.run("heed retry --class permanent "+name, exit.OK, "1 task")
	o.run("heed sources", exit.OK, hostOf(site)+" is waiting")
	o.run("heed export --json "+name, exit.OK, `"deferred": 1`)
	o.run("heed cancel "+name, exit.OK)
	o.awaits("/v1/jobs/"+name, "old", `"state":"cancelled"`)
	o.run("heed delete "+name, exit.OK)
	o.run("heed status "+name, exit.BadUsage, name)
}

func TestShardsAddUpToTheList(t *testing.T) {
	o := newOperator(t)
	var urls []string
	for range 8 {
		urls = append(urls, newSite(t).URLs("/", 2)...)
	}
	o.write("urls.txt", urls...)
	o.start("heed run urls.txt --shard 1/2 --out fleet").Wait()
	o.start("heed run urls.txt --shard 2/2 --out alone --server=").Wait()
	fleet, alone := o.results("fleet"), o.results("alone")
	for _, url := range urls {
		if (fleet[url].Outcome == "completed") == (alone[url].Outcome == "completed") {
			t.Errorf("%s: %q in one shard and %q in the other", url, fleet[url].Outcome, alone[url].Outcome)
		}
	}
}

func TestTheConfigAndTheTokenAreReloaded(t *testing.T) {
	o := newOperator(t)
	o.awaits("/metrics", "", "heed_slots_wanted 0")
	o.write("heed.yaml", "defaults: {rtae: 1/s}")
	o.write("token", "new")
	o.awaits("/v1/fleet", "new", "rtae")
	o.awaits("/v1/fleet", "old", "unauthorized")
	o.write("heed.yaml", policy, "sources: {shop: {hosts: [shop.example], rate: 7/s}}")
	o.run("heed source pause shop", exit.OK)
	o.awaits("/v1/sources/shop", "new", `"ceiling":7`)
}

func TestAJobsRulesMayBeInUTF16(t *testing.T) {
	o, site := newOperator(t), newSite(t)
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("defaults: {extract: {größe: {css: h1}}}")
	if err == nil {
		err = os.WriteFile(o.path("rules.yaml"), []byte(text), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	o.run("heed run --config rules.yaml "+site.URL+"/lamp", exit.OK)
	o.wantRecords("heed-out", `{"größe":"/lamp"}`)
}
