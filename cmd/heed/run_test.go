package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

func TestTheSameCommandGoesOnFromWhereItWas(t *testing.T) {
	u, site := newUser(t), newSite(t)
	urls := site.URLs("/item/", 5)
	const command = "heed run urls.txt --rate 100/s"

	u.write("urls.txt", urls[0], urls[1], urls[2], urls[0], site.URL+"/gone")
	u.run(command, exit.Failures, "4 discovered = 3 completed + 1 failed", "/gone", "1 row repeated")
	u.run(command+" --max-failed 1", exit.OK, "Nothing was left to do", "--fresh", "--retry-failed")

	u.write("urls.txt", urls[1:]...)
	u.run(command+" --max-failed 20%", exit.OK, "6 discovered = 5 completed + 1 failed", "1 row repeated")
	u.run(command+" --retry-failed", exit.Failures, "Retrying 1")
	u.wantBodies("heed-out", site, urls)
	if page, gone := site.Count("/item/1"), site.Count("/gone"); page != 1 || gone != 2 {
		t.Errorf("a good page was fetched %d times and the failed one %d, want 1 and 2", page, gone)
	}

	u.run(command+" --fresh", exit.OK, "4 discovered = 4 completed")
	if n := site.Count("/item/1"); n != 2 {
		t.Errorf("after --fresh a page has been fetched %d times, want 2", n)
	}
}

func TestARunNamesRecheckWhenOnlyThatCanHelp(t *testing.T) {
	u, site := newUser(t), newSite(t)
	u.write("urls.txt", site.URLs("/item/", 40)...)
	const command, recheck = "heed run urls.txt --config heed.yaml --rate 100/s --patience 1m", "heed recheck --config heed.yaml --out heed-out"

	u.write("heed.yaml", "defaults: {expect: {css: .nowhere}}")
	u.run(command, exit.Deferred, "If the rule is wrong", recheck)
	u.write("heed.yaml", "defaults: {expect: {contains: item}}")
	u.run(recheck, exit.Deferred, "0 still fail,")
	if out := u.run(command, exit.OK, "40 completed", "report.html"); strings.Contains(out, recheck) {
		t.Errorf("a good run says:\n%s", out)
	}
	u.run(command, exit.OK, "Nothing was left to do", recheck)
}

func TestARunSaysWhenNoSourceOfItsConfigApplied(t *testing.T) {
	u, site := newUser(t), newSite(t)
	command, notice := "heed run "+site.URL+"/item/1 --config heed.yaml --fresh", "No URL belongs to a source of heed.yaml"

	u.write("heed.yaml", "sources: {shop: {hosts: [127.0.0.1]}}")
	u.run(command, exit.OK, notice)
	u.run("heed try "+site.URL+"/item/1 --config heed.yaml", exit.OK, notice)
	u.write("heed.yaml", `sources: {shop: {hosts: ["127.0.0.1:*"]}, other: {hosts: [other.example]}}`)
	if out := u.run(command, exit.OK); strings.Contains(out, notice) {
		t.Errorf("a run that used a source says:\n%s", out)
	}
}

func TestARunSaysWhenItsListJoinsAFinishedJob(t *testing.T) {
	u, site := newUser(t), newSite(t)
	const notice = "heed-out already had 1 of these tasks"
	for range 2 {
		if out := u.run("heed run "+site.URL+"/item/1", exit.OK); strings.Contains(out, "already had") {
			t.Errorf("a run of the job's own list says:\n%s", out)
		}
	}
	u.run("heed run "+site.URL+"/item/2", exit.OK, "2 discovered", notice, "--fresh")
}

func TestARunThatStopsEarlyStillDelivers(t *testing.T) {
	u, site := newUser(t), newSite(t)
	urls := site.URLs("/item/", 200)
	u.write("urls.txt", urls...)

	first := u.start("heed run urls.txt")
	site.WaitHits(2)
	u.run("heed run urls.txt", exit.BadUsage, "another heed is using heed-out")
	first.Signal(os.Interrupt)
	u.ends(first, exit.Deferred, "200 discovered", "interrupted")
	u.run("heed run urls.txt --max-time 200ms", exit.Deferred, "Resuming", "--max-time")
	if r := u.results("heed-out")[urls[199]]; r.Outcome != "deferred" || r.Code == "" {
		t.Errorf("got %+v", r)
	}
}

func TestALocalRunCanBeWatchedAndLeavesAReport(t *testing.T) {
	u, site, hook, addr := newUser(t), newSite(t), newSite(t), testkit.FreeAddr(t)
	u.write("urls.txt", testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }).URLs("/", 50)...)
	u.write("heed.yaml", "alerts: {webhook: "+hook.URL+"}", "defaults: {robots: ignore, rate: 50/s}")
	running := u.start("heed run urls.txt " + site.URL + " --config heed.yaml --listen " + addr)
	hook.WaitHits(1)

	resp, err := http.Get("http://" + addr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	if page, _ := io.ReadAll(resp.Body); !strings.Contains(string(page), hostOf(site)) {
		t.Errorf("the dashboard shows %s", page)
	}
	u.run("heed run urls.txt --out other --listen "+addr, exit.BadUsage, addr)
	running.Signal(os.Interrupt)
	u.ends(running, exit.Deferred, "http://"+addr)
	if page, err := os.ReadFile(u.path("heed-out/report.html")); !strings.Contains(string(page), hostOf(site)) {
		t.Errorf("the report is %q, %v", page, err)
	}
}

func TestALongWaitEndsTheRunAndOutlastsIt(t *testing.T) {
	u, site := newUser(t), newSite(t)
	u.run("heed run "+site.URL+"/busy", exit.Deferred, "--patience", "Work can go on at")
	u.run("heed run "+site.URL+"/page --out other", exit.Deferred, "Work can go on at")
	u.run("heed sources", exit.OK, hostOf(site)+" is waiting until")
	if site.Count("/busy") != 1 || site.Count("/page") != 0 {
		t.Errorf("got the requests %v", site.Hits())
	}
}

func TestASourceStaysPausedInTheStateFolder(t *testing.T) {
	u, site := newUser(t), newSite(t)
	u.run("heed source pause "+hostOf(site), exit.OK)
	u.run("heed run --patience 300ms "+site.URL, exit.Deferred)
	if len(site.Hits()) > 0 {
		t.Errorf("a paused source got %v", site.Hits())
	}
	u.run("heed source resume --json "+hostOf(site), exit.OK, `"command": "resume"`)
	u.run("heed run "+site.URL, exit.OK)
}

func TestAKilledRunTakesItsRedisWithItAndResumesOnTheOtherEngine(t *testing.T) {
	testkit.Need(t, "redis-server")
	temp, err := os.MkdirTemp("", "") //nolint:usetesting // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(temp) }()
	u, site := newUser(t, "HEED_ENGINE=auto", "TMPDIR="+temp), newSite(t)
	urls := site.URLs("/item/", 60)
	u.write("urls.txt", urls...)
	engines := func() int {
		dirs, _ := filepath.Glob(filepath.Join(temp, "heed-redis-*"))
		return len(dirs)
	}

	first := u.start("heed run urls.txt --rate 5/s")
	site.WaitHits(4)
	if engines() != 1 {
		t.Error("it started no redis-server")
	}
	first.Kill()
	testkit.Eventually(t, "the redis-server to end", func() bool { return engines() == 0 })
	u.env = append(u.env, "HEED_ENGINE=builtin")
	u.run("heed run urls.txt --rate 200/s", exit.OK)
	u.wantBodies("heed-out", site, urls)
}

func TestBadUsageGetsOneMessageAndChangesNothing(t *testing.T) {
	u := newUser(t)
	u.write("empty.txt", "# nothing")
	u.write("urls.txt", newSite(t).URL)
	u.write("typo.yaml", "defaults:", "  rtae: 5/s")
	u.write("limits.yaml", "defaults: {rate: 5/s}")
	u.write("secret.yaml", `sources: {a: {hosts: [a.example], headers: {Key: "${HEED_UNSET}"}}}`)
	nobody := " --server " + testkit.FreeAddr(t)
	for line, says := range map[string]string{
		"heed run":                                        "want a list",
		"heed run missing.txt":                            "missing.txt",
		"heed run empty.txt":                              "empty.txt",
		"heed check typo.yaml":                            "--config",
		"heed run urls.txt --rate fast":                   "5/s",
		"heed run urls.txt --shard 0/2":                   "from 1",
		"heed run urls.txt --bodies zip":                  "warc",
		"heed run urls.txt --job a":                       "--server",
		"heed run urls.txt --out urls.txt":                "--out",
		"heed run urls.txt --config typo.yaml":            `"rate"`,
		"heed run urls.txt --config secret.yaml":          "HEED_UNSET",
		"heed run urls.txt --config limits.yaml" + nobody: "rate",
		"heed run urls.txt --rate 5/s" + nobody:           "scheduler's --config",
		"heed jobs":                                       "HEED_SERVER",
		"heed status ../a" + nobody:                       "job name",
		"heed source stop a":                              "pause",
		"heed rnu":                                        "run",
		"scheduler --redis r --store s --listen :0":       "HEED_TOKEN",
		"worker --redis r --store s":                      "redis://",
	} {
		if out := u.run(line, exit.BadUsage, says); strings.Contains(out, "goroutine") {
			t.Errorf("%s:\n%s", line, out)
		}
	}
	if _, err := os.Stat(u.path("heed-out")); err == nil {
		t.Error("a refused run made its folder")
	}
	u.run("heed run urls.txt"+nobody, exit.Error, "cannot reach the scheduler")
	u.run("heed run urls.txt", exit.OK)
}
