package frontier

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

const (
	shop = "https://shop.example"
	blog = "https://blog.example"
	cdn  = "https://cdn.example"

	listing = `paginate: {next: {css: a.next}}`
)

// A job is a frontier over a real backlog, which is given each event as a planner would give it.
type job struct {
	Frontier
	t     *testing.T
	found []journal.Task // by the latest page
}

func newJob(t *testing.T, rules string) *job {
	t.Helper()
	c, err := config.Parse("test", []byte("defaults: {"+rules+"}"), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	j := &job{t: t, Frontier: Frontier{Config: c, Tasks: backlog.New(backlog.NewDisk(t.TempDir()), c)}}
	j.Admit = func(found journal.Task) {
		j.found = append(j.found, found)
		j.Tasks.Apply(journal.Step{ID: found.ID, Found: &found})
	}
	t.Cleanup(func() {
		if err := j.Tasks.Close(); err != nil {
			t.Error(err)
		}
	})
	return j
}

func task(address string, trail journal.Trail) journal.Task {
	t := tasks.Task{URL: address}
	return journal.Task{ID: t.ID(), Task: t, Trail: trail}
}

func (j *job) parse(address string) *url.URL {
	u, err := weburl.Parse(address)
	if err != nil {
		j.t.Fatal(err)
	}
	return u
}

// listed adds a URL of the user's list, and returns its page.
func (j *job) listed(address string, links ...string) Page {
	t := task(address, journal.Trail{})
	backlog.File(j.Config, &t)
	j.Tasks.Add(&t, t.Encode())
	return j.page(t, links...)
}

func (j *job) page(t journal.Task, links ...string) Page {
	u := j.parse(t.URL)
	p := Page{Task: t, Asked: u, Answered: u, Rules: &j.Config.Policy(t.Source).Rules, Answer: &journal.Answer{}}
	for _, link := range links {
		p.Links = append(p.Links, task(link, journal.Trail{Depth: t.Trail.Depth + 1}))
	}
	return p
}

// complete extends the job by a page, and ends its task.
func (j *job) complete(p Page) (crawled journal.Crawled, listingEnd string) {
	j.found = nil
	crawled, listingEnd = j.Extend(p)
	j.Tasks.Apply(journal.Step{ID: p.ID, Outcome: tasks.Completed, Findings: &journal.Findings{Crawled: crawled}})
	return crawled, listingEnd
}

func (j *job) wantFound(want ...string) {
	j.t.Helper()
	var got []string
	for _, t := range j.found {
		got = append(got, t.URL)
	}
	if !slices.Equal(got, want) {
		j.t.Fatalf("found %q, want %q", got, want)
	}
}

func withNext(p Page, address string) Page {
	first := p.Trail.Listing
	if p.Trail.Page == 0 {
		first = p.ID
	}
	p.Next = new(task(address, journal.Trail{Page: p.Trail.Page + 1, Listing: first}))
	return p
}

func withRecord(p Page, record string) Page {
	p.Answer.Records = []json.RawMessage{json.RawMessage(record)}
	return p
}

func asSitemap(p Page) Page {
	p.Answer.Tried(audit.RuleSitemaps, true)
	return p
}

func warned(p Page, code string) bool {
	return slices.ContainsFunc(p.Answer.Warnings, func(w journal.Warning) bool { return w.Code == code })
}

func TestALinkBecomesATaskOnceAndOnlyInsideItsSource(t *testing.T) {
	j := newJob(t, `follow: {}`)
	home := j.listed(shop+"/", shop+"/a", shop+"/a", shop+"/", blog+"/b")
	home.Meta = json.RawMessage(`{"sku":1}`)
	j.complete(home)
	j.wantFound(shop + "/a")
	if a := j.found[0]; a.Parent != home.ID || a.Source != "shop.example" || string(a.Meta) != `{"sku":1}` {
		t.Errorf("the link's task is %+v", a)
	}
	if n := home.Answer.Skipped[journal.SkipOtherSource]; n != 1 {
		t.Errorf("%d links are counted as leading to another source, want 1", n)
	}
}

func TestARedirectBringsItsTargetIntoTheCrawl(t *testing.T) {
	j := newJob(t, `follow: {}`)
	home := j.listed(shop+"/", blog+"/home", blog+"/b", cdn+"/c")
	home.Answered = j.parse(blog + "/home")
	j.complete(home)
	j.wantFound(blog + "/b") // and not the page itself, under its new address
}

func TestALinkPastTheDepthIsCutOnceAndCanStillBeReached(t *testing.T) {
	j := newJob(t, `follow: {depth: 1}`)
	j.complete(j.listed(shop+"/", shop+"/a", shop+"/b"))
	a, b := j.found[0], j.found[1]

	first, _ := j.complete(j.page(a, shop+"/deep"))
	j.wantFound()
	second, _ := j.complete(j.page(b, shop+"/deep"))
	if len(first.Cut) != 1 || len(second.Cut) != 0 {
		t.Errorf("the link was cut %d times and then %d, want once in all", len(first.Cut), len(second.Cut))
	}

	third, _ := j.complete(j.listed(shop+"/other", shop+"/deep"))
	j.wantFound(shop + "/deep")
	if third.Uncut != 1 {
		t.Errorf("%d cut links were reached, want 1", third.Uncut)
	}
}

func TestMaxPagesCutsTheRest(t *testing.T) {
	j := newJob(t, `follow: {max_pages: 3}`)
	crawled, _ := j.complete(j.listed(shop+"/", shop+"/a", shop+"/b", shop+"/c", shop+"/d", shop+"/e"))
	if pages := j.Tasks.Pages("shop.example"); pages != 3 || len(j.found)+len(crawled.Cut) != 5 {
		t.Errorf("the source has %d pages; of 5 links, %d were found and %d cut", pages, len(j.found), len(crawled.Cut))
	}
}

func TestAShorterWayReplacesAWaitingTask(t *testing.T) {
	j := newJob(t, `follow: {}`)
	j.complete(j.listed(shop+"/", shop+"/a"))
	j.complete(j.page(j.found[0], shop+"/b"))
	j.complete(j.listed(shop+"/other", shop+"/b"))
	j.wantFound(shop + "/b")
	if row, _ := j.Tasks.Row(j.found[0].ID); row.Trail.Depth != 1 || j.Tasks.Counts().Deferred != 1 {
		t.Errorf("the task waits at depth %d, among %d", row.Trail.Depth, j.Tasks.Counts().Deferred)
	}
}

func TestAListingThatLoopsEndsWithAWarning(t *testing.T) {
	for _, back := range []string{"/list", "/list?page=2"} {
		j := newJob(t, listing)
		j.complete(withNext(j.listed(shop+"/list"), shop+"/list?page=2"))
		j.complete(withNext(j.page(j.found[0]), shop+"/list?page=3"))
		last := withNext(j.page(j.found[0]), shop+back)
		_, end := j.complete(last)
		j.wantFound()
		if end != content.EndCycle || !warned(last, content.CodeListingCycle) {
			t.Errorf("back to %s: the listing ends with %q and %+v", back, end, last.Answer.Warnings)
		}
	}
}

func TestAListingJoinsAnotherThatHasItsNextPage(t *testing.T) {
	j := newJob(t, listing)
	other := j.listed(shop + "/list?page=2")
	crawled, end := j.complete(withNext(j.listed(shop+"/list"), other.URL))
	j.wantFound()
	if end != "" || crawled.Joins == nil || *crawled.Joins != other.ID {
		t.Errorf("the listing ends with %q, and joins %v", end, crawled.Joins)
	}
}

func TestAPageThatIsFetchedAgainIsNoLoopAndNoDuplicate(t *testing.T) {
	j := newJob(t, `follow: {}, `+listing)
	first := j.listed(shop + "/list")
	j.complete(withRecord(withNext(first, shop+"/list?page=2"), `1`))
	crawled, end := j.complete(withRecord(withNext(j.page(first.Task), shop+"/list?page=2"), `1`))
	j.wantFound()
	if end != "" || crawled.Joins != nil || crawled.Duplicate {
		t.Errorf("the listing ends with %q and %+v", end, crawled)
	}
}

func TestDuplicates(t *testing.T) {
	for name, c := range map[string]struct {
		record, final, next, method string
		want                        bool
	}{
		"the same final URL":             {record: `1`, final: "/list", want: true},
		"the same next page":             {record: `1`, next: "/list?page=2", want: true},
		"the same records and no more":   {record: `1`},
		"other records at the same URL":  {record: `2`, final: "/list"},
		"a POST, which may be any query": {record: `1`, final: "/list", method: http.MethodPost},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, `follow: {}, `+listing)
			j.complete(withRecord(withNext(j.listed(shop+"/list"), shop+"/list?page=2"), `1`))
			p := withRecord(j.listed(shop+"/again"), c.record)
			p.Method = c.method
			if c.final != "" {
				p.Answered = j.parse(shop + c.final)
			}
			if c.next != "" {
				p = withNext(p, shop+c.next)
			}
			crawled, _ := j.complete(p)
			if dropped := len(p.Answer.Records) == 0; crawled.Duplicate != c.want || dropped != c.want {
				t.Errorf("duplicate is %v and its records are %s", crawled.Duplicate, p.Answer.Records)
			}
		})
	}
}

func TestSitemapsInRobotsAreTakenOnlyFromListedPages(t *testing.T) {
	j := newJob(t, `follow: {sitemaps: true}`)
	home := j.listed(shop+"/", shop+"/a")
	home.Sitemaps = []string{"/map.xml"}
	j.complete(home)
	j.wantFound(shop+"/map.xml", shop+"/a")
	if trail := j.found[0].Trail; !trail.Sitemap || trail.Foreign {
		t.Errorf("the sitemap's trail is %+v", trail)
	}

	linked := j.page(j.found[1])
	linked.Sitemaps = []string{"/another.xml"}
	j.complete(linked)
	j.wantFound()
}

func TestASitemapOnAnotherHostServesEachSiteThatNamesIt(t *testing.T) {
	j := newJob(t, `follow: {sitemaps: true}`)
	for _, site := range []string{shop, blog} {
		home := j.listed(site + "/?token=secret")
		home.Sitemaps = []string{cdn + "/map.xml"}
		j.complete(home)
		j.wantFound(cdn + "/map.xml")
		sitemap := j.found[0]
		if !sitemap.Trail.Foreign || sitemap.Trail.Site != site+"/" {
			t.Errorf("the sitemap's trail is %+v", sitemap.Trail)
		}
		j.complete(asSitemap(j.page(sitemap, shop+"/a", blog+"/a", cdn+"/a")))
		j.wantFound(site + "/a")
	}
}

func TestAListedSitemapAwayFromItsSiteServesTheSourceThatItListsMost(t *testing.T) {
	j := newJob(t, `follow: {sitemaps: true}`)
	j.complete(asSitemap(j.listed(cdn+"/map.xml", blog+"/a", shop+"/a", shop+"/b")))
	j.wantFound(shop+"/a", shop+"/b")
}

func TestASitemapWithNoPageOfItsSiteIsAWarning(t *testing.T) {
	j := newJob(t, `follow: {sitemaps: true}`)
	home := j.listed(shop + "/")
	home.Sitemaps = []string{"/map.xml"}
	j.complete(home)
	sitemap := asSitemap(j.page(j.found[0], blog+"/a", blog+"/b"))
	j.complete(sitemap)
	j.wantFound()
	if !warned(sitemap, CodeSitemapOtherSource) {
		t.Errorf("the warnings are %+v", sitemap.Answer.Warnings)
	}
}
