package recheck

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/tasks"
)

const (
	wrong = "expect: {css: [.cost]}"
	right = "expect: {css: [.price]}, extract: {price: {css: .price}}"
)

// A rig is a site, some of its paths, and their delivery.
type rig struct {
	t    *testing.T
	site *testkit.Site
	out  string
	urls []string
}

func newRig(t *testing.T, paths ...string) *rig {
	r := &rig{t: t, out: t.TempDir(), site: testkit.NewSite(t, shop)}
	for _, path := range paths {
		r.urls = append(r.urls, r.site.URL+path)
	}
	return r
}

func shop(w http.ResponseWriter, r *http.Request) {
	var extra string
	switch page, _ := strconv.Atoi(r.URL.Query().Get("page")); r.URL.Path {
	case "/robots.txt", "/gone":
		w.WriteHeader(http.StatusNotFound)
	case "/sale":
		extra = "<b>sale</b>"
	case "/large":
		extra = strings.Repeat("<p>and more</p>\n", 70_000)
	case "/echo":
		extra = r.Header.Get("X-Key")
	case "/list":
		if page < 2 {
			extra = fmt.Sprintf(`<a rel="next" href="?page=%d">next</a>`, page+1)
		}
	case "/home":
		extra = `<a href="/sale">listed</a> <a href="/a">a</a> <a href="/b">b</a> <a href="/c">c</a> <a href="https://example.com/">elsewhere</a>`
	}
	_, _ = io.WriteString(w, `<!doctype html><title>Shop</title><p class="price">9 &amp; <i>up</i></p>`+extra)
}

func (r *rig) config(rules string) *config.Config {
	r.t.Helper()
	text := fmt.Sprintf("sources: {shop: {hosts: [%q], rate: 200/s, %s}}", strings.TrimPrefix(r.site.URL, "http://"), rules)
	c, err := config.Parse("heed.yaml", []byte(text), config.Overrides{})
	if err != nil {
		r.t.Fatal(err)
	}
	return c
}

func (r *rig) run(rules string, want journal.Counts) run.Result {
	r.t.Helper()
	result, err := run.Local(r.t.Context(), local.Options{Config: r.config(rules), StateDir: r.t.TempDir(), Engine: local.Builtin},
		run.Options{Out: r.out, Lists: input.Lists{Args: r.urls}})
	if err != nil || result.Summary.Counts != want {
		r.t.Fatalf("the run gave %+v, %v; want %+v", result.Summary, err, want)
	}
	return result
}

// recheck wants a report's counts, no request to the site, and a job record that agrees with the delivery.
func (r *rig) recheck(rules string, dry bool, want Report) *delivery.Summary {
	r.t.Helper()
	hits := len(r.site.Hits())
	got, err := Run(r.t.Context(), Options{Out: r.out, Config: r.config(rules), DryRun: dry})
	want.Job, want.Example, want.Summary = got.Job, got.Example, got.Summary
	if err != nil || got != want || len(r.site.Hits()) != hits {
		r.t.Fatalf("got %+v, %v, and %d requests; want %+v", got, err, len(r.site.Hits())-hits, want)
	}
	record, err := store.OpenFolder(filepath.Join(r.out, delivery.StoreFolder))
	if err != nil {
		r.t.Fatal(err)
	}
	job, err := journal.LoadJob(r.t.Context(), record, got.Job)
	summary, _ := delivery.ReadSummary(r.out)
	if err != nil || job.Counts != summary.Counts || job.Finished.IsZero() != (job.Counts.Deferred > 0) {
		r.t.Fatalf("the job is %+v, %v; its delivery has %+v", job, err, summary.Counts)
	}
	return got.Summary
}

func (r *rig) result(path string) delivery.Result {
	r.t.Helper()
	for result, err := range delivery.ReadResults(r.out) {
		if err == nil && result.URL == r.site.URL+path {
			return result
		}
	}
	r.t.Fatalf("%s has no result", path)
	return delivery.Result{}
}

func (r *rig) holds(path string) bool {
	info, err := os.Stat(filepath.Join(r.out, path))
	return err == nil && !info.IsDir()
}

func TestAFixedRuleRescuesAndAStricterOneFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, "/plain", "/sale", "/gone")
	r.run(wrong, journal.Counts{Discovered: 3, Failed: 3})
	r.recheck(wrong, false, Report{Judged: 2, StillFailing: 2})
	r.recheck(right, true, Report{Judged: 2, Rescued: 2})
	if s := r.recheck(right, false, Report{Judged: 2, Rescued: 2}); s.Records != 2 || s.FetchedThisRun != 0 {
		t.Errorf("the summary is %+v", s)
	}
	rescued := r.result("/plain")
	if rescued.Code != "" || rescued.Attempts != 1 || !strings.HasPrefix(rescued.Body, "bodies/") || !r.holds(rescued.Body) {
		t.Errorf("the rescued page is %+v", rescued)
	}
	r.recheck(right, false, Report{Judged: 2})
	if again := r.run(right, journal.Counts{Discovered: 3, Completed: 2, Failed: 1}); again.AlreadyFinished.IsZero() {
		t.Errorf("a later run had work: %+v", again)
	}

	r.recheck("expect: {contains: [sale]}, extract: {label: {css: b}}", false, Report{Judged: 2, Failed: 1, Extracted: 1})
	if failed := r.result("/plain"); failed.Code != "missing_text" || !r.holds(failed.Evidence) || r.holds(rescued.Body) {
		t.Errorf("the page that fails now is %+v", failed)
	}
	r.recheck(right, false, Report{Judged: 2, Rescued: 1, Extracted: 1})
	if !r.holds(r.result("/plain").Body) {
		t.Error("the old rules did not bring the body back")
	}
}

func TestOnlyWhatWasServedIsJudged(t *testing.T) {
	t.Setenv("SHOP_KEY", "a-long-secret")
	const key = `, headers: {X-Key: "${SHOP_KEY}"}`
	r := newRig(t, "/plain", "/large", "/echo", "/edited", "/removed")
	r.run(wrong+key, journal.Counts{Discovered: 5, Failed: 5})
	edited := filepath.Join(r.out, r.result("/edited").Evidence)
	text, _ := os.ReadFile(edited)
	if err := os.WriteFile(edited, []byte(strings.Replace(string(text), "9", "8", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(filepath.Join(r.out, r.result("/removed").Evidence)); err != nil {
		t.Fatal(err)
	}
	r.recheck(right+key, false, Report{Judged: 1, Rescued: 1, NotWhole: 4})
}

func TestARescuedListingGoesOn(t *testing.T) {
	t.Parallel()
	const paginate = `, paginate: {next: {css: "a[rel=next]"}}`
	r := newRig(t, "/list")
	r.run(wrong+paginate, journal.Counts{Discovered: 1, Failed: 1})
	r.recheck(right+paginate, false, Report{Judged: 1, Rescued: 1, Found: 1})
	if next := r.result("/list?page=1"); next.Outcome != tasks.Deferred || next.Parent != r.result("/list").ID {
		t.Errorf("the next page is %+v", next)
	}
	if r.run(right+paginate, journal.Counts{Discovered: 3, Completed: 3}); r.site.Count("/list") != 3 {
		t.Errorf("three pages took %d requests", r.site.Count("/list"))
	}
	r.recheck(wrong+paginate, false, Report{Judged: 3, Failed: 3})
	if s := r.recheck(right+paginate, false, Report{Judged: 3, Rescued: 3}); len(s.Listings.ByEnd) != 1 || s.Listings.ByEnd["last_page"] != 1 {
		t.Errorf("the listings are %+v", s.Listings)
	}
}

func TestARescuedPagesLinksKeepToTheRules(t *testing.T) {
	t.Parallel()
	const follow = ", follow: {max_pages: 4}"
	r := newRig(t, "/home", "/sale")
	r.run(wrong+follow, journal.Counts{Discovered: 2, Failed: 2})
	if s := r.recheck(right+follow, false, Report{Judged: 2, Rescued: 2, Found: 2}); s.LinksCut != 1 {
		t.Errorf("%d links were cut", s.LinksCut)
	}
	r.run(right+follow, journal.Counts{Discovered: 4, Completed: 4})
}

func TestAFolderThatIsMissingOrInUseIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, "/plain")
	refused := func(words string) error {
		_, err := Run(t.Context(), Options{Out: r.out, Config: r.config(right)})
		if code, message := exit.Of(err); code != exit.BadUsage || !strings.Contains(message, words) {
			t.Errorf("got %v, want %q", err, words)
		}
		return nil
	}
	_ = refused("holds no delivery")
	r.run(right, journal.Counts{Discovered: 1, Completed: 1})
	if err := run.Amend(r.out, func(string, bool) error { return refused("another heed") }); err != nil {
		t.Fatal(err)
	}
}
