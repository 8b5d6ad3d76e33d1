package main

import (
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

// newNightFleet has the example's rules for a shop in rules.yaml, and announces to a hook.
func newNightFleet(t *testing.T, shop *nightShop, h *hook) *operator {
	o := newOperator(t)
	shop.rules(o.user)
	if err := os.Rename(o.path("heed.yaml"), o.path("rules.yaml")); err != nil {
		t.Fatal(err)
	}
	o.write("heed.yaml", policy, h.config())
	o.scheduler.WaitOutput("reloaded the config")
	return o
}

func (h *hook) awaits(t *testing.T, path, want string) {
	t.Helper()
	testkit.Eventually(t, "the hook to hear "+want, func() bool {
		return strings.Count(h.heard(path), "],") >= strings.Count(want, "],") && h.heard(path) != "[]"
	})
	if got := h.heard(path); got != want {
		t.Fatalf("the hook heard %s, want %s", got, want)
	}
}

func TestNightlyPricesOnAFleet(t *testing.T) {
	shop, hook := newNightShop(t, 3), newHook(t)
	var spared atomic.Int32
	shop.special["/p/0"] = func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") == `"1"` {
			spared.Add(1)
			w.WriteHeader(http.StatusNotModified)
			return
		}
		_, _ = io.WriteString(w, `<!doctype html><h1>Lamp</h1><i class="sku">s0</i><b class="price">10</b>`)
	}
	o := newNightFleet(t, shop, hook)
	add := strings.Replace(shop.howTo(t, "heed schedule add "), `"0 3 * * *"`, "@yearly", 1) // so that it has no spaces
	o.run(add+" --cron nightly", exit.BadUsage, `"0 3 * * *"`)
	o.run(add+" --tz Berlin", exit.BadUsage, "Europe/Berlin")
	o.run(add+" --keep 1", exit.OK, "next runs at")
	o.run("heed export prices", exit.BadUsage, "has not run yet")
	o.run("heed submit "+shop.URL+" --job prices", exit.BadUsage, "name of a schedule")

	const told = "[schedule,record_changes.new,record_changes.changed]"
	o.run("heed schedule run prices", exit.OK)
	hook.awaits(t, told, `[["prices",3,0]]`)
	o.run(shop.howTo(t, "heed export "), exit.OK, "3 new")

	shop.change(func() { shop.prices[1] = 99 })
	o.run("heed schedule run prices", exit.OK)
	hook.awaits(t, told, `[["prices",3,0],["prices",0,1]]`)
	o.run(shop.howTo(t, "heed export "), exit.OK, "0 new, 1 changed")
	o.wantChanges("last-night", "changed s1 11")
	o.awaits("/v1/schedules/prices", "old", `"changed":1`)
	o.run("heed schedule list", exit.OK, "Europe/Berlin", "1 changed")
	if jobs := o.run("heed jobs", exit.OK); strings.Count(jobs, "prices.") != 1 || spared.Load() != 1 {
		t.Errorf("%d requests were conditional, and the jobs are:\n%s", spared.Load(), jobs)
	}

	for _, path := range []string{"/p/1", "/p/2"} {
		shop.change(func() {
			shop.special[path] = func(w http.ResponseWriter, _ *http.Request) {
				_, _ = io.WriteString(w, `<!doctype html><h1>`+path+`</h1><i class="sku">twin</i><b class="price">10</b>`)
			}
		})
	}
	o.run("heed schedule run prices", exit.OK)
	o.awaits("/v1/schedules/prices", "old", "duplicate_key")
	o.run("heed status prices", exit.OK, "duplicate_key", "The schedule prices started it", "Records: ") // only the comparison finds that warning
	if page, err := os.ReadFile(o.path("last-night/report.html")); !strings.Contains(string(page), "the schedule <b>prices") {
		t.Errorf("the report is %q, %v", page, err)
	}
	o.run("heed schedule remove prices", exit.OK)
	o.run("heed jobs --json", exit.OK, "duplicate_key", `"schedule": "prices"`, `"record_changes"`)
	o.run("heed schedule run prices", exit.BadUsage, "no such schedule")
}

func TestAFleetWithNoWebhookComparesAClientsSeries(t *testing.T) {
	shop, o := newNightShop(t, 2), newOperator(t)
	shop.rules(o.user)
	if err := os.Rename(o.path("heed.yaml"), o.path("rules.yaml")); err != nil {
		t.Fatal(err)
	}
	o.write("heed.yaml", policy)
	o.run("heed run "+shop.URL+"/ --config rules.yaml --series prices", exit.OK, "2 new")
	o.awaits("/v1/jobs", "old", `"record_changes":{"new":2`)
}

func TestAFleetAnnouncesTheChangesOfAClientsSeries(t *testing.T) {
	shop, hook := newNightShop(t, 2), newHook(t)
	o := newNightFleet(t, shop, hook)
	const told = "[kind,completed,record_changes.changed]"
	night := "heed run " + shop.URL + "/ --config rules.yaml --series prices"
	o.run(night, exit.OK, "2 new")
	hook.awaits(t, told, `[["job_finished",3,0]]`)
	shop.change(func() { shop.prices[1] = 99 })
	o.run(night+" --keep 1", exit.OK, "1 changed")
	o.run("heed submit "+shop.URL+"/p/1 --job plain", exit.OK)
	hook.awaits(t, told, `[["job_finished",3,0],["job_finished",3,1],["job_finished",1]]`)
	if jobs := o.run("heed jobs", exit.OK); strings.Count(jobs, "finished") != 2 {
		t.Errorf("the jobs are:\n%s", jobs)
	}
}
