package changes

import (
	"strings"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/base/extsort"
	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/pkg/tasks"
)

// A proof decides what it means that a known record was not found.
//
// A record may move from page to page, so its absence proves something only if its whole site was seen.
// One page that is lost spoils that if other records may lie behind it: it led to other pages or
// listed records when it was last read, or it is new. A product's own page does not, and nor does a
// link that has never worked, or one of those would keep anything from ever being gone.
type proof struct {
	pages *extsort.Sorter
	sites map[string]*site // by source, and by host too in case a source has been renamed
	whole bool
	// narrowed are the kinds that were read under a watermark. It covers records from before it was set.
	narrowed map[scope]bool

	leading  idset.Set // tasks that led to others
	lost     idset.Set // tasks that were not read
	notFound idset.Set
	unkeyed  idset.Set // tasks that were read, and gave a record with no key or should have given one
	keyOnly  idset.Set // tasks whose one record has nothing but its key, which may be a notice's headline
	// blank are the pages that now give neither a link nor a record, as a notice of an outage does, and all
	// that lay behind them. It takes a second such run to show that they are truly empty.
	blank idset.Set
}

// A site is how much this run saw of one source or host.
type site struct {
	read       bool // any page
	unfinished bool
	linksCut   int
}

func newProof(scratch extsort.Scratch) *proof {
	return &proof{pages: extsort.New(scratch, sortMemory/4), sites: map[string]*site{}, narrowed: map[scope]bool{}}
}

func pageKey(id tasks.ID, from byte) []byte { return append(id[:], from) }

// A task of this run is sorted as an entry: these flags, its fate, its parent and, if it was not read, its
// source and hosts. A known page is sorted as its line.
const (
	flagRows = 1 << iota
	flagRecords
	flagLaterPage // of a listing
	flagSitemap
)

const namesAt = 2 + len(tasks.ID{})

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func (p *proof) site(name string) *site {
	if p.sites[name] == nil {
		p.sites[strings.Clone(name)] = &site{}
	}
	return p.sites[name]
}

func (p *proof) add(page *Page) error {
	if !page.listed() {
		p.leading.Add(page.Parent)
	}
	flags := flagIf(page.Shape != nil && page.Shape.Rows, flagRows) | flagIf(page.Trail.Sitemap, flagSitemap) |
		flagIf(page.Trail.Page > 0 && !page.Trail.Sitemap, flagLaterPage) | flagIf(len(page.Records) > 0 || page.Duplicate, flagRecords)
	entry, names := append([]byte{flags, byte(page.Fate)}, page.Parent[:]...), []string{page.Source, hostOf(page.URL)}
	if page.Trail.Site != "" { // a sitemap may be kept elsewhere than its pages
		names = append(names, hostOf(page.Trail.Site))
	}
	if page.Fate != Read {
		entry = append(entry, strings.Join(names, "\x00")...)
		return p.pages.Add(pageKey(page.ID, fromThisRun), entry)
	}
	for _, name := range names {
		s := p.site(name)
		s.read, s.unfinished = true, s.unfinished || page.Unfinished
	}
	p.site(page.Source).linksCut += page.LinksCut
	if page.Trail.Watermark.Sent {
		p.narrowed[scope{page.Kind, names[1]}] = true
	}
	if page.Duplicate {
		p.lost.Add(page.ID)
	}
	return p.pages.Add(pageKey(page.ID, fromThisRun), entry)
}

func (p *proof) addKnown(page *knownPage) error {
	line, err := json.Marshal(page)
	if err != nil {
		return err
	}
	return p.pages.Add(pageKey(page.ID, fromBefore), line)
}

// settle weighs each page of this run by what was known of it, and writes what is now known of the pages.
func (p *proof) settle(whole bool, next *knownWriter) error {
	p.whole = whole
	keep := func(page *knownPage) {
		if page != nil {
			next.write(knownLine{Page: page})
		}
	}
	// A page that this run did not come to may lie behind one that was lost, so what it led to is not
	// forgotten. A listing's later pages need no remembering for that, and may have new URLs every time.
	unseen := map[tasks.ID][]tasks.ID{} // by parent
	passOver := func(page *knownPage) {
		if page == nil || !page.Leads && !page.Rows {
			return
		}
		unseen[page.Parent] = append(unseen[page.Parent], page.ID)
		if !page.Later {
			keep(page)
		}
	}
	var (
		before *knownPage
		blank  []tasks.ID
	)
	err := p.pages.Each(func(key, entry []byte) error {
		id := tasks.ID(key)
		if before != nil && before.ID != id {
			passOver(before)
			before = nil
		}
		if key[len(id)] == fromBefore {
			before = &knownPage{}
			return json.Unmarshal(entry, before)
		}
		if Fate(entry[1]) == Read {
			now := p.describe(id, entry)
			if before != nil && before.yields() && !now.yields() {
				blank = append(blank, id)
			}
			keep(now)
		} else {
			keep(p.weighLoss(id, entry, before))
		}
		before = nil
		return nil
	})
	passOver(before)
	for len(blank) > 0 {
		id := blank[0]
		p.blank.Add(id)
		blank = append(blank[1:], unseen[id]...)
		delete(unseen, id)
	}
	return err
}

// describe returns what the next run should know of a page that was read.
func (p *proof) describe(id tasks.ID, entry []byte) *knownPage {
	flags := entry[0]
	return &knownPage{
		ID: id, Parent: tasks.ID(entry[2:]), Leads: p.leading.Has(id), Rows: flags&(flagRows|flagSitemap) != 0,
		Records: flags&flagRecords != 0, Later: flags&flagLaterPage != 0,
	}
}

// weighLoss takes in a task that was not read, and returns what the next run should know of it, if anything.
func (p *proof) weighLoss(id tasks.ID, entry []byte, before *knownPage) (after *knownPage) {
	fate, laterPage, sitemap := Fate(entry[1]), entry[0]&flagLaterPage != 0, entry[0]&flagSitemap != 0
	leads, rows := before != nil && before.Leads, before != nil && before.Rows
	after = before
	var hides bool // records may lie behind it
	switch {
	case laterPage:
		p.lost.Add(id)
		hides = true
	case fate == NotFound && !sitemap:
		// What it led to gets one more run, in which the page may be back or its successor linked.
		hides, after = leads, nil
		if !leads || !rows {
			p.notFound.Add(id)
		}
	default:
		p.lost.Add(id)
		hides = leads || rows || before == nil && fate != Barred
		if before == nil && (fate == Failed || fate == NotFound) {
			after = &knownPage{ID: id}
		}
	}
	if hides {
		for name := range strings.SplitSeq(string(entry[namesAt:]), "\x00") {
			p.site(name).unfinished = true
		}
	}
	return after
}

// An absence is what it means that a known record was not found.
type absence int

const (
	unproven absence = iota
	proven           // it is gone
	obscured         // its page, or the one that led there, answers with no record or key to go by
	unlisted         // its page has been taken off the list, which says nothing of the site
	notNewer         // a watermark left it out
)

func (p *proof) absence(r *record, made *rules) absence {
	switch {
	case p.notFound.Has(r.Task):
		return proven
	case p.lost.Has(r.Task):
		return unproven
	case p.unkeyed.Has(r.Task), p.keyOnly.Has(r.Task):
		return obscured
	case !p.sawAll(r):
		return unproven
	case r.Watermarked, p.narrowed[scope{made.Kind, hostOf(r.URL)}]:
		return notNewer
	case p.blank.Has(r.Task), p.blank.Has(r.Parent):
		return obscured
	case r.Listed && !made.Rows:
		return unlisted
	}
	return proven
}

// sawAll reports whether the run saw all of a record's site.
func (p *proof) sawAll(r *record) bool {
	read := false
	for _, name := range []string{r.Source, hostOf(r.URL)} {
		if s := p.sites[name]; s != nil {
			if s.unfinished || s.linksCut > 0 {
				return false
			}
			read = read || s.read
		}
	}
	return read && p.whole
}
