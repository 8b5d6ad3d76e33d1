package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/heed/heed/internal/app/simulate"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

func (u *user) wantNoState() {
	u.t.Helper()
	if _, err := os.Stat(u.path("state")); err == nil {
		u.t.Error("the state folder was made")
	}
}

func TestTheDemoCanBeRunAgainAndRechecked(t *testing.T) {
	u := newUser(t, "HTTP_PROXY=::malformed")
	first := u.start("heed demo")
	testkit.Eventually(t, "the demo to fetch", func() bool {
		_, err := os.Stat(u.path("heed-demo/bodies"))
		return err == nil
	})
	first.Signal(os.Interrupt)
	u.ends(first, exit.Deferred, "Stopped after", "heed recheck --out heed-demo")

	_, output, _ := strings.Cut(u.run("heed demo --json", exit.OK), "{\n") // progress comes before it
	var report simulate.DemoReport
	if err := json.Unmarshal([]byte("{"+output), &report); err != nil {
		t.Fatal(err)
	}
	if s := report.Summary; s.Completed != 151 || s.Failed != 3 || s.Excluded != 2 || s.Records != 169 || s.FetchedThisRun != 154 {
		t.Errorf("the summary is %+v", s)
	}
	u.wantNoState()

	text, err := os.ReadFile(u.path("heed-demo/demo.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	u.write("heed-demo/demo.yaml", strings.Replace(string(text), "# stock", "stock", 1))
	if out := u.run("heed recheck --out heed-demo --config heed-demo/demo.yaml --max-failed 3", exit.OK, "records changed on 150"); strings.Contains(out, "never_found") {
		t.Errorf("the step that the demo suggests gives a warning:\n%s", out)
	}
	u.run("heed demo --out .", exit.BadUsage, "not the demo's")
}

func TestCheckSendsNothingAndKnowsWhatARunLearned(t *testing.T) {
	u, site := newUser(t), newSite(t)
	u.write("urls.txt", site.URLs("/item/", 120)...)
	u.run("heed check urls.txt --rate 30/m", exit.OK, "120 tasks at 1 source: 4m", "No problem")
	u.write("heed.yaml", `sources: {shop: {hosts: [shop.example.com], headers: {X-Key: "${NO_SUCH_KEY}"}}}`)
	u.run("heed check --config heed.yaml --json", exit.BadUsage, `"NO_SUCH_KEY"`)
	u.write("bad.txt", site.URL, "no URL")
	u.run("heed check bad.txt", exit.BadUsage, "line 2")
	u.run("heed check", exit.BadUsage, "nothing to check")
	if u.wantNoState(); len(site.Hits()) > 0 {
		t.Errorf("check sent %v", site.Hits())
	}

	u.run("heed run "+site.URL+"/busy", exit.Deferred)
	u.run("heed check urls.txt", exit.OK, "paused until")
}

func TestRecheckChangesOnlyTheFolderOfAFleetsJob(t *testing.T) {
	o, site := newOperator(t), newSite(t)
	urls := site.URLs("/item/", 3)
	o.write("urls.txt", urls...)
	o.write("wrong.yaml", "defaults: {expect: {contains: [nowhere]}}")
	o.write("right.yaml", "defaults: {expect: {contains: [item]}}")
	o.run("heed run urls.txt --job shop --config wrong.yaml", exit.Failures, "3 failed")
	o.run("heed recheck --config right.yaml --server=", exit.BadUsage, "give --server")
	o.run("heed recheck --config right.yaml --dry-run", exit.OK, "3 now pass", "nothing has changed")
	o.run("heed recheck --config right.yaml", exit.OK, "3 completed", "Only this folder")
	o.wantBodies("heed-out", site, urls)
	o.run("heed export shop", exit.OK, "3 failed")

	o.run("heed run urls.txt --config right.yaml --retry-failed --bodies none", exit.OK, "3 completed")
	o.write("one.yaml", "defaults: {expect: {contains: [item/1]}}")
	o.run("heed recheck --config one.yaml --bodies warc", exit.Failures, "2 now fail")
}

func TestDrillComparesConfigsAndReachesNothingOfTheirs(t *testing.T) {
	outside := newSite(t)
	u := newUser(t, "HTTP_PROXY="+outside.URL, "OTEL_EXPORTER_OTLP_ENDPOINT="+outside.URL, "HEED_SERVER="+outside.URL)
	u.write("hasty.yaml",
		"alerts: {webhook: "+outside.URL+"}",
		"pools: {office: {proxies: ["+outside.URL+"]}}",
		"sources:",
		"  shop:",
		"    hosts: ['"+hostOf(outside)+"']",
		"    pool: office",
		"    auth: {oauth2: {token_url: "+outside.URL+", client_id: a, client_secret: '${NO_SUCH_SECRET}'}}",
		"    rate: 20/s",
		"    retry: {server: {attempts: 1}}")
	u.write("calm.yaml", "defaults: {rate: 3/s}")
	hasty := u.start("heed drill --config hasty.yaml --source shop --compare calm.yaml --max-time 20s")
	u.run("heed drill --config calm.yaml --max-time 3s --json", exit.OK, `"passed": true`)
	u.ends(hasty, exit.Failures, "calm.yaml", "These settings of hasty.yaml were not tested: auth, pool.", "Failed: hasty.yaml lost")
	u.run("heed drill --config hasty.yaml --source shoe", exit.BadUsage, "it names shop")
	if u.wantNoState(); len(outside.Hits()) > 0 {
		t.Errorf("the drill sent %v", outside.Hits())
	}
}
