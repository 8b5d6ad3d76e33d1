//go:build unix

package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const treePages, listingPages, recordsOnPage = 90, 40, 3

// tree serves pages that each have one parent, so a link that is lost loses its whole branch. They
// also link back up, so each is found more than once.
func tree(w http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/page/"))
	w.Header().Set("Content-Type", "text/html")
	_, _ = fmt.Fprintf(w, `<!doctype html><title>Shop</title><h1>%s</h1><a href="0">Home</a> <a href="%d">Up</a>`, r.URL.Path, (n-1)/3)
	for child := 3*n + 1; child <= 3*n+3 && child < treePages; child++ {
		_, _ = fmt.Fprintf(w, ` <a href="%d">Item</a>`, child)
	}
}

// listing serves pages of records, each with the cursor of the next.
func listing(w http.ResponseWriter, r *http.Request) {
	n, _ := strconv.Atoi(r.URL.Query().Get("after"))
	var items []string
	for i := range recordsOnPage {
		items = append(items, fmt.Sprintf(`{"id": %d}`, n*recordsOnPage+i))
	}
	next := "null"
	if n+1 < listingPages {
		next = strconv.Itoa(n + 1)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"path": %q, "items": [%s], "next": %s}`, r.URL.Path, strings.Join(items, ", "), next)
}

func (d *delivered) records() (data []string) {
	for _, r := range decodeLines[recordLine](d.t, d.read("records.jsonl")) {
		data = append(data, string(r.Data))
	}
	slices.Sort(data)
	return data
}

func TestHarvestsOutliveKills(t *testing.T) {
	t.Parallel()
	for name, h := range map[string]struct {
		handler         http.HandlerFunc
		first, rules    string
		pages, listings int
	}{
		"crawl": {tree, "/page/0", "follow: {depth: 20}, extract: {title: {css: h1}}", treePages, 0},
		"listing": {
			listing, "/items", "paginate: {cursor: {json: next, param: after}}, expect: {records: {json: items, id: id}}, extract: {id: {json: id}}",
			listingPages, 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, h.handler)
			f := newFleet(t, "defaults: {rate: 20/s, concurrency: 1, "+h.rules+"}").start(1)
			list := []string{s.URL + h.first}
			f.submit("undisturbed", list)
			want := f.finish("undisturbed")
			if want.summary.Completed != h.pages || len(want.records()) < h.pages {
				t.Fatalf("the undisturbed run has %+v and %d records, want %d pages", want.summary.counts, len(want.records()), h.pages)
			}
			s.wantRepeats(0)

			f.begin("disturbed", s, list)
			s.catch(5, 1)
			f.workers[0].restart()
			s.release()

			s.catch(5, 1) // its links are reported while nobody leads
			f.schedulers[0].Kill()
			s.release()
			f.schedulers[0].restart()

			s.awaitMore(5) // what was found and not saved yet is lost together with Redis
			f.schedulers[0].Kill()
			f.startRedis()
			f.schedulers[0].restart()

			got := f.finish("disturbed")
			got.wantCompleted(want.urls())
			if !slices.Equal(got.records(), want.records()) {
				t.Errorf("the records are %v, want %v", got.records(), want.records())
			}
			if l := got.summary.Listings; l.Total != h.listings || l.Ended != h.listings {
				t.Errorf("listings: %+v, want %d that ended", l, h.listings)
			}
			s.wantRepeats(h.pages + 20) // the second job, and a little more for the last crash
		})
	}
}
