package report

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func written(t *testing.T, s delivery.Summary, d *history.Digest, words ...string) string {
	t.Helper()
	return writtenFor(t, view.Commands{Dir: "/data/my shop"}, s, d, words...)
}

func writtenFor(t *testing.T, commands view.Commands, s delivery.Summary, d *history.Digest, words ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), File)
	if err := write(path, newPage(commands, s, d, epoch.Add(time.Hour))); err != nil {
		t.Fatal(err)
	}
	html, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, word := range words {
		if !strings.Contains(string(html), word) {
			t.Errorf("the report lacks %q", word)
		}
	}
	return string(html)
}

func TestAShortCrawlNeverLooksComplete(t *testing.T) {
	counts := journal.Counts{Discovered: 9, Completed: 9}
	written(t, delivery.Summary{
		Counts: counts, BySource: map[string]journal.Counts{"shop.example": counts}, LinksCut: 1200, Changes: &delivery.Changes{Gone: 77},
		Listings: delivery.Listings{Total: 3, Ended: 1, Unfinished: 2, Items: []delivery.Listing{
			{URL: "https://shop.example/a", End: "max_pages"},
			{URL: "https://shop.example/b", End: "failed", Reason: "HTTP 500", LastURL: "https://shop.example/b?page=4"},
			{URL: "https://shop.example/c", End: "last_page", Ended: true},
		}},
	}, &history.Digest{}, "1,200 links cut off", "<b>1</b> of 3 reached their end", "cut off by max_pages", "a page is failed", "b?page=4", "<b>77</b> gone", "<th>shop.example")
}

func TestPartOfAListNeverLooksComplete(t *testing.T) {
	s := delivery.Summary{Counts: journal.Counts{Discovered: 6, Completed: 6}, Receiving: true, Warnings: []journal.Warning{audit.ListIncomplete()}}
	written(t, s, &history.Digest{}, "6 of 6 tasks completed, but the list is not whole", audit.CodeListIncomplete)
}

func TestItSaysHowToGetWhatIsDeferred(t *testing.T) {
	s := delivery.Summary{Counts: journal.Counts{Discovered: 6, Deferred: 6}}
	written(t, s, &history.Digest{}, "run the same command again")
	writtenFor(t, view.Commands{Server: "http://fleet.example"}, s, &history.Digest{}, "export the job again")
}

func TestPoolsSessionsAndLocationsAreCompared(t *testing.T) {
	var d history.Digest
	for i := range 40 {
		a := &journal.Attempt{
			ID: tasks.ID{byte(i)}, URL: "https://shop.example/item/1", Source: "shop", At: epoch.Add(time.Duration(i) * time.Second), Status: 200,
			Route: "office/a:3128", Session: "s", Sticky: true, Location: "de/berlin", Cost: 0.25, Verdict: classify.Verdict{Class: classify.OK},
		}
		if i%4 == 0 {
			a.Route, a.Verdict.Class = "office/b:3128", classify.Refused
		}
		d.Add(journal.Event{Attempt: a})
	}
	for _, kind := range []string{journal.ChangeLogin, journal.ChangePause, journal.ChangeCircuitOpen} {
		d.Add(journal.Event{Change: &journal.Change{At: epoch, Until: epoch.Add(time.Second), Source: "shop", Kind: kind}})
	}
	written(t, delivery.Summary{BySource: map[string]journal.Counts{"shop": {}}}, &d,
		"This route: office/b:3128", `"Pool">office<`, `"Session mode">sticky`, `"Location">de/berlin`, `"Endpoint">/item`, "<b>10.00</b> in proxy costs", "<b>1</b> login ok",
		`<path class="pause"`, `<path class="circuit_open"`, "heed explain --source shop --out &#39;/data/my shop&#39;")
}

func TestItStaysSmall(t *testing.T) {
	const hosts = 50_000
	var d history.Digest
	s := delivery.Summary{BySource: map[string]journal.Counts{}}
	long := strings.Repeat("x", 5000)
	for i := range 2 * hosts {
		host, class, outcome := "host"+strconv.Itoa(i), classify.OK, tasks.Completed
		if i%2 == 0 {
			host, class = "bad"+strconv.Itoa(i%60), classify.Classes()[i/60%5]
			outcome = tasks.Failed
		}
		url, at := "https://"+host+"/"+strconv.Itoa(i%1000), epoch.Add(time.Duration(i)*time.Second)
		a := &journal.Attempt{ID: tasks.Task{URL: url}.ID(), URL: url, Source: host, At: at, Status: 200, Verdict: classify.Verdict{Class: class}}
		if d.Add(journal.Event{Attempt: a}); class == classify.Throttled {
			d.Add(journal.Event{Change: &journal.Change{At: at, Until: at.Add(time.Second), Source: host, Kind: journal.ChangePause, Reason: long}})
		}
		counts := s.BySource[host]
		counts.Add(outcome, 1)
		s.BySource[host] = counts
	}
	if html := written(t, s, &d, "50 of 50,030 sources", "<h3>bad"); len(html) > 500<<10 || strings.Contains(html, "<h3>host") {
		t.Errorf("it takes %d bytes, or shows a healthy source before a troubled one", len(html))
	}
}

func TestAnOlderReportOutlivesAFailure(t *testing.T) {
	dir, record := t.TempDir(), storetest.Folder(t)
	if err := Write(t.Context(), dir, record, delivery.Summary{Job: "job"}, view.Commands{}); err != nil {
		t.Fatal(err)
	}
	before := storetest.Files(t, dir)
	if err := store.PutBytes(t.Context(), record, journal.Prefix("job")+"journal/stray", nil); err != nil {
		t.Fatal(err)
	}
	err := Write(t.Context(), dir, record, delivery.Summary{Job: "job", LinksCut: 1}, view.Commands{})
	if after := storetest.Files(t, dir); err == nil || len(after) != 1 || after[File] != before[File] || !strings.Contains(after[File], "nothing to fetch") {
		t.Errorf("got %v, and %d files", err, len(after))
	}
}
