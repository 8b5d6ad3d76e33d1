package changes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// A memoryFile is a scratch file in memory.
type memoryFile struct{ bytes.Buffer }

func (f *memoryFile) ReadAt(p []byte, at int64) (int, error) {
	return bytes.NewReader(f.Bytes()).ReadAt(p, at)
}

// A rig runs one comparison after another.
type rig struct {
	*testing.T
	known  []byte
	accept bool
}

type findings struct {
	Counts
	changes  []Change
	warnings []journal.Warning
}

func (r *rig) night(pages ...*Page) (f findings) {
	r.Helper()
	c := Start(Options{PageScratch: &memoryFile{}, RecordScratch: &memoryFile{}, Accept: r.accept})
	for _, p := range pages {
		if err := c.Add(p); err != nil {
			r.Fatal(err)
		}
	}
	var known io.Reader
	if r.known != nil {
		known = bytes.NewReader(r.known)
	}
	var (
		next bytes.Buffer
		err  error
	)
	f.Counts, f.warnings, err = c.Finish(known, true, Output{Known: &next, Change: func(c Change) error {
		f.changes = append(f.changes, c)
		return nil
	}})
	if err != nil {
		r.Fatal(err)
	}
	r.known = next.Bytes()
	return f
}

// String gives the changes, the unverified and the warnings.
func (f findings) String() string {
	var all []string
	for _, c := range f.changes {
		text := c.Change + " " + c.Key
		if c.Fields != nil {
			fields, _ := json.Marshal(c.Fields)
			text += " " + strings.ReplaceAll(string(fields), `"`, "")
		}
		all = append(all, text)
	}
	if f.Unverified > 0 {
		all = append(all, fmt.Sprint(f.Unverified, " unverified"))
	}
	for _, w := range f.warnings {
		all = append(all, strings.TrimSpace(fmt.Sprint(w.Code, " ", w.Count, " ", w.Rule)))
	}
	return strings.Join(all, "; ")
}

func (r *rig) expect(want string, pages ...*Page) findings {
	r.Helper()
	got := r.night(pages...)
	if got.String() != want {
		r.Errorf("got  %s\nwant %s", got, want)
	}
	return got
}

const home = "https://shop.example"

var productShape = &journal.Shape{Key: []string{"sku"}, Fields: []journal.FieldShape{{Name: "sku", Place: 1, Form: 1}, {Name: "price", Place: 2, Form: 2}}}

func idOf(url string) tasks.ID { return tasks.Task{URL: url}.ID() }

// page is one that was read. Its parent is "" if it is listed.
func page(parent, url string) *Page {
	p := &Page{ID: idOf(url), URL: url, Source: hostOf(url), Kinds: []string{"listing", "product"}, Kind: "listing"}
	if parent != "" {
		p.Parent, p.Trail.Depth = idOf(parent), 1
	}
	return p
}

func (p *Page) with(shape *journal.Shape, records ...string) *Page {
	p.Kind, p.Shape, p.Records = "product", shape, nil
	for _, data := range records {
		p.Records = append(p.Records, json.RawMessage(data))
	}
	return p
}

func (p *Page) lost(fate Fate) *Page {
	*p = Page{ID: p.ID, Parent: p.Parent, URL: p.URL, Source: p.Source, Trail: p.Trail, Fate: fate}
	return p
}

// shopAt is a front page and, from index 1, so many products that cost 10.
func shopAt(site string, products int) []*Page {
	pages := []*Page{page("", site)}
	for n := 1; n <= products; n++ {
		pages = append(pages, page(site, fmt.Sprint(site, "/p/", n)).with(productShape, fmt.Sprintf(`{"sku":"s%d","price":10}`, n)))
	}
	return pages
}

func shop(products int) []*Page { return shopAt(home, products) }

// edited replaces text in the records of some pages.
func edited(pages []*Page, from, to int, old, text string) []*Page {
	for _, p := range pages[from : to+1] {
		p.Records[0] = bytes.Replace(p.Records[0], []byte(old), []byte(text), 1)
	}
	return pages
}

// under has the products read by other rules.
func under(pages []*Page, change func(*journal.Shape)) []*Page {
	shape := *productShape
	shape.Fields = slices.Clone(shape.Fields)
	change(&shape)
	for _, p := range pages[1:] {
		p.Shape = &shape
	}
	return pages
}

func after(t *testing.T, pages ...*Page) *rig {
	r := &rig{T: t}
	r.night(pages...)
	return r
}
