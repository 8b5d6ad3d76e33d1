package plan_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const (
	shop       = "http://shop.test"
	home       = shop + "/page/0"
	cdnSitemap = "http://cdn.test/map.xml"
)

// A graph is a generated site, by URL.
type graph struct {
	links     map[string][]string // of each page
	next      map[string]string
	redirects map[string]string
	sitemap   []string
}

func newGraph(r *rand.Rand, paginated bool) graph {
	g := graph{links: map[string][]string{}, next: map[string]string{}, redirects: map[string]string{}}
	var pages []string
	for i := range 40 {
		pages = append(pages, fmt.Sprint(shop, "/page/", i))
	}
	pick := func(from []string) string { return from[r.IntN(len(from))] }
	for listing := 0; paginated && listing < 3; listing++ {
		var chain []string
		for i := range 2 + r.IntN(6) {
			chain = append(chain, fmt.Sprint(shop, "/list/", listing, "?page=", i+1))
		}
		for i, page := range chain {
			g.links[page] = []string{pick(chain), pick(chain)} // a numbered pager
			if i > 0 {
				g.next[chain[i-1]] = page
			}
		}
		pages = append(pages, chain...)
	}
	strays := []string{shop + "/private/cart", "http://other.test/ad"}
	targets := slices.Concat(pages, strays)
	for i := range 10 {
		from := fmt.Sprint(shop, "/go/", i)
		g.redirects[from] = pick(slices.Concat(pages, strays, strays))
		targets = append(targets, from)
	}
	for _, page := range slices.Concat(pages, strays) {
		for range 1 + r.IntN(3) {
			g.links[page] = append(g.links[page], pick(targets))
		}
	}
	g.sitemap = []string{pick(pages[1:]), pick(targets)}
	return g
}

// breadthFirst is the model. It returns the pages within a depth, and counts the links beyond it.
func (g graph) breadthFirst(depth int) (pages []string, cut int) {
	reached, level, deeper := map[string]bool{}, []string{home}, slices.Clone(g.sitemap)
	inside := func(u string) bool { return strings.HasPrefix(u, shop) && !strings.Contains(u, "/private") }
	for range depth + 1 {
		for i := 0; i < len(level); i++ {
			u := level[i]
			if reached[u] || !inside(u) {
				continue
			}
			reached[u] = true
			level = append(level, g.redirects[u], g.next[u]) // which cost no depth
			if g.redirects[u] == "" {
				pages, deeper = append(pages, u), append(deeper, g.links[u]...)
			}
		}
		level, deeper = deeper, nil
	}
	slices.Sort(level)
	slices.Sort(pages)
	return pages, len(slices.DeleteFunc(slices.Compact(level), func(u string) bool { return reached[u] || !inside(u) }))
}

func (g graph) body(address string) (kind, body string) {
	if address == cdnSitemap {
		return "text/xml", "<urlset><url><loc>" + strings.Join(g.sitemap, "</loc></url><url><loc>") + "</loc></url></urlset>"
	}
	body = "<h1>" + address + "</h1>"
	for _, link := range g.links[address] {
		body += `<a href="` + link + `">link</a>`
	}
	if next := g.next[address]; next != "" {
		body += `<a rel=next href="` + next + `">Next</a>`
	}
	return "text/html", body
}

// serve answers a request, and reads the answer as a worker does.
func (g graph) serve(c *config.Config, r request) ticket.Report {
	if r.Kind == ticket.Robots {
		report := answer(http.StatusOK)
		report.Robots = robots.Parse([]byte("Sitemap: "+cdnSitemap), "heed")
		return report
	}
	asked, _ := url.Parse(r.Task.URL)
	policy := c.Policy(c.SourceOf(asked))
	if to := g.redirects[r.url.String()]; to != "" {
		if v, stop := content.StopRedirect(policy, r.Task, r.Trail, to); stop {
			return ticket.Report{Verdict: v, Answer: journal.Answer{Status: http.StatusFound}}
		}
		return redirect(r, to)
	}
	kind, body := g.body(r.url.String())
	found := content.Inspect(policy, content.Page{
		Response: classify.Response{Asked: asked, URL: r.url, Status: http.StatusOK, Header: http.Header{"Content-Type": {kind}}, Body: []byte(body)},
		Task:     r.Task, Trail: r.Trail, LeftSource: content.LeftSource(c, asked, r.url),
	})
	report := answer(http.StatusOK)
	report.Verdict, report.Answer.Records, report.Answer.Coverage, report.ListingEnd = found.Verdict, found.Records, found.Coverage, found.ListingEnd
	for _, l := range found.Links {
		report.Links = append(report.Links, journal.Task{ID: l.Task.ID(), Task: l.Task, Trail: l.Trail})
	}
	if l := found.Next; l != nil {
		report.Next = &journal.Task{ID: l.Task.ID(), Task: l.Task, Trail: l.Trail}
	}
	return report
}

func TestACrawlIsTheSameInAnyOrder(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 14))
			paginated, depth := seed%3 > 0, 1+r.IntN(4)
			g := newGraph(r, paginated)
			yaml := fmt.Sprintf("defaults:\n  rate: 100/s\n  extract: {page: {css: h1}}\n  follow: {depth: %d, sitemaps: true, exclude: [/private]}\n", depth)
			if paginated {
				yaml += `  paginate: {next: {css: "a[rel=next]"}}`
			}
			c, failed := parse(t, yaml), map[string]bool{}
			s := newSim(t, yaml, func(q request) ticket.Report {
				if address := q.url.String(); q.Kind == ticket.Page && !failed[address] && r.IntN(6) == 0 {
					failed[address] = true
					return answer(http.StatusInternalServerError)
				}
				report := g.serve(c, q)
				report.Duration = time.Duration(r.ExpFloat64() * r.ExpFloat64() * float64(300*time.Millisecond))
				return report
			})
			j := s.submit(tasks.Task{URL: home})
			for range 3 {
				s.run(time.Duration(r.IntN(3000)) * time.Millisecond)
				s.restart()
			}
			s.run(time.Hour)

			var pages []string
			cut := 0
			for _, e := range j.ends() {
				cut += e.LinksCut - e.Uncut
				for _, record := range e.Answer.Records {
					pages = append(pages, gjson.GetBytes(record, "page").Str)
				}
			}
			slices.Sort(pages)
			wantPages, wantCut := g.breadthFirst(depth)
			if !slices.Equal(pages, wantPages) || cut != wantCut || j.Counts().Deferred+j.Counts().Failed > 0 {
				t.Errorf("got %+v, %d links cut and the records of\n%v\nwant %d and\n%v", j.Counts(), cut, pages, wantCut, wantPages)
			}
			if warnings := j.Warnings(true); len(warnings) > 0 {
				t.Errorf("a sound crawl has the warnings %+v", warnings)
			}
			if len(s.requests("/private")) > 0 {
				t.Error("an excluded page was asked for")
			}
		})
	}
}

func TestWarningsOutlastATakeover(t *testing.T) {
	const yaml = `defaults: {follow: {include: [/nothing]}, extract: {price: {css: .price}}}`
	g, c := newGraph(rand.New(rand.NewPCG(1, 1)), false), parse(t, yaml)
	s := newSim(t, yaml, func(q request) ticket.Report { return g.serve(c, q) })
	j := s.submit(tasks.Task{URL: home})
	s.run(time.Minute)
	before := j.Warnings(true)
	s.restart()
	if len(before) != 2 || before[0].Code != "field_never_found" || before[1].Code != "follow_added_nothing" || !slices.Equal(before, j.Warnings(true)) {
		t.Errorf("got %+v, and after a takeover %+v", before, j.Warnings(true))
	}
}
