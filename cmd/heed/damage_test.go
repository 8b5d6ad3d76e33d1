package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

// lose removes the last file that matches a pattern.
func (u *user) lose(pattern string) {
	u.t.Helper()
	paths, _ := filepath.Glob(u.path(pattern))
	if len(paths) == 0 || os.Remove(paths[len(paths)-1]) != nil {
		u.t.Fatalf("could not remove one of %s: %q", pattern, paths)
	}
}

func TestALocalRunKeepsWhatIsSoundAndFetchesTheRest(t *testing.T) {
	u, site := newUser(t), newSite(t)
	urls := site.URLs("/item/", 12)
	u.write("urls.txt", urls...)
	const command, whole = "heed run urls.txt --rate 20/s", "12 discovered = 12 completed"
	u.run(command, exit.OK, whole)
	for _, c := range []struct {
		lost        string
		least, most int // pages fetched again
	}{
		{".heed/jobs/local/journal/*", 1, 11}, {"bodies/*/*", 1, 1}, {".heed/jobs/local/input/*", 0, 0}, {".heed/jobs/local/job.json", 0, 0},
	} {
		before := len(site.Hits()) - site.Count("/robots.txt")
		u.lose("heed-out/" + c.lost)
		u.run(command, exit.OK, "Repairing", "is missing", whole)
		u.wantBodies("heed-out", site, urls)
		if again := len(site.Hits()) - site.Count("/robots.txt") - before; again < c.least || again > c.most {
			t.Errorf("without one of %s, %d pages were fetched again", c.lost, again)
		}
	}
}

func TestADamagedJobIsToldOfAndCanBeDeleted(t *testing.T) {
	o, site := newOperator(t), newSite(t)
	alerts := make(chan string, 10)
	hook := testkit.NewSite(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		alerts <- string(body)
	})
	o.write("urls.txt", site.URLs("/item/", 3)...)
	o.run("heed run urls.txt --job hurt --priority 2", exit.OK)
	o.run("heed status hurt", exit.OK, "priority 2")
	o.lose("store/jobs/hurt/packs/*/*")
	o.run("heed export hurt --out links --bodies none", exit.Error, "jobs/hurt/packs/", "is missing")

	o.scheduler.Signal(syscall.SIGTERM)
	o.ends(o.scheduler, exit.OK)
	o.lose("store/jobs/hurt/job.json")
	o.write("heed.yaml", policy, "alerts: {webhook: "+hook.URL+"}")
	o.startScheduler()
	o.run("heed run urls.txt --job sound --out sound", exit.OK, "3 completed")
	o.run("heed status hurt", exit.OK, "is damaged", "jobs/hurt/job.json is missing")
	o.run("heed export hurt", exit.Error, "jobs/hurt/job.json is missing")
	o.awaits("/v1/incidents", "old", `"kind":"job_damaged"`)
	testkit.Eventually(t, "an alert", func() bool { return len(alerts) > 0 })
	o.run("heed delete hurt", exit.OK)
	testkit.Eventually(t, "its end", func() bool { return len(alerts) > 1 })
	if first, second := <-alerts, <-alerts; !strings.Contains(first, `"kind":"job_damaged"`) || !strings.Contains(second, "was deleted") {
		t.Errorf("the alerts are %s and %s", first, second)
	}
}

func TestAnExportThatMeetsACutObjectMarksTheJob(t *testing.T) {
	o, site := newOperator(t), newSite(t)
	o.write("urls.txt", site.URLs("/item/", 3)...)
	o.run("heed run urls.txt --job finished", exit.OK)
	stalling := testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	o.run("heed submit "+stalling.URL+"/item/1 --job running", exit.OK)
	for job, objects := range map[string]string{"finished": "journal", "running": "input"} {
		paths, _ := filepath.Glob(o.path("store/jobs/" + job + "/" + objects + "/*"))
		if len(paths) == 0 || os.Truncate(paths[0], 20) != nil {
			t.Fatalf("could not cut the first of %q", paths)
		}
		name := filepath.Base(paths[0])
		o.run("heed export "+job+" --out "+job, exit.Error, name, "Restore that object")
		o.run("heed status "+job, exit.OK, "is damaged", name)
	}
}
