package changes

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

func TestNewChangedAndGone(t *testing.T) {
	r := &rig{T: t}
	r.expect("new s1; new s2; new s3", shop(3)...)
	got := r.expect("changed s1 {price:{old:10,new:11}}; gone s2; new s4", slices.Delete(edited(shop(4), 1, 1, "10", "11"), 2, 3)...)
	if got.Counts != (Counts{New: 1, Changed: 1, Gone: 1, Unchanged: 1}) || string(got.changes[1].Data) != `{"sku":"s2","price":10}` {
		t.Errorf("%+v, and the one that is gone has %s", got.Counts, got.changes[1].Data)
	}
}

func TestHowAValueIsWrittenIsNoChange(t *testing.T) {
	one := func(data string) *Page { return page("", home).with(productShape, data) }
	r := after(t, one(`{"sku":7,"price":{"a":1.50,"b":[1,"é"],"c":null},"id":12345678901234567890}`))
	r.expect("", one(`{"id":12345678901234567890,"price":{"b":[1e0,"\u00e9"],"a":1.5},"sku":7}`))
	r.expect("changed 7 {id:{old:12345678901234567890,new:12345678901234567891}}", one(`{"id":12345678901234567891,"price":{"b":[1,"é"],"a":1.5},"sku":7}`))
}

func TestAPageThatIsLostKeepsItsRecordForAnyNumberOfNights(t *testing.T) {
	r := after(t, shop(3)...)
	for _, fate := range []Fate{Failed, Untried, Barred} {
		pages := shop(3)
		pages[2].lost(fate)
		r.expect("1 unverified", pages...)
		r.expect("3 unverified", page("", home).lost(fate))
	}
	r.expect("changed s2 {price:{old:10,new:12}}", edited(shop(3), 2, 2, "10", "12")...)
}

func TestGoneNeedsProof(t *testing.T) {
	other := func() *Page { return page(home, home+"/other") }
	for name, c := range map[string]struct {
		change func([]*Page) []*Page // of a shop that no longer links to s3
		want   string
	}{
		"a whole crawl":             {func(p []*Page) []*Page { return p }, "gone s3"},
		"another product is lost":   {func(p []*Page) []*Page { p[1].lost(Untried); return p }, "gone s3; 1 unverified"},
		"a link that is broken":     {func(p []*Page) []*Page { return append(p, other().lost(NotFound)) }, "gone s3"},
		"a link that is barred":     {func(p []*Page) []*Page { return append(p, other().lost(Barred)) }, "gone s3"},
		"another site is down":      {func(p []*Page) []*Page { return append(p, page("", "https://b.example").lost(Failed)) }, "gone s3"},
		"a new page is lost":        {func(p []*Page) []*Page { return append(p, other().lost(Failed)) }, "1 unverified"},
		"a listing is cut":          {func(p []*Page) []*Page { p[0].Unfinished = true; return p }, "1 unverified"},
		"a link is cut":             {func(p []*Page) []*Page { p[0].LinksCut = 1; return p }, "1 unverified"},
		"the front page is missing": {func(p []*Page) []*Page { return []*Page{p[0].lost(NotFound)} }, "3 unverified"},
		"a 404 in a cut listing":    {func(p []*Page) []*Page { p[0].Unfinished = true; return append(p, shop(3)[3].lost(NotFound)) }, "gone s3"},
		"its page has no record":    {func(p []*Page) []*Page { return append(p, shop(3)[3].with(productShape)) }, "1 unverified"},
		"its record has no key": {
			func(p []*Page) []*Page { return append(p, shop(3)[3].with(productShape, `{"price":10}`)) }, "1 unverified; key_missing 1 record_key",
		},
	} {
		t.Run(name, func(t *testing.T) { after(t, shop(3)...).expect(c.want, c.change(shop(2))...) })
	}
}

func TestALinkThatHasNeverWorkedHidesNothing(t *testing.T) {
	broken := page(home, home+"/admin").lost(Failed)
	after(t, append(shop(3), broken)...).expect("gone s3", append(shop(2), broken)...)
}

func TestASitemapThatIsLostHidesPagesIfItWasEverRead(t *testing.T) {
	sitemap := func() *Page {
		p := page(home, "https://cdn.example/sitemap.xml")
		p.Trail.Sitemap, p.Trail.Site = true, home
		return p
	}
	after(t, append(shop(3), sitemap().lost(NotFound))...).expect("gone s3", append(shop(2), sitemap().lost(NotFound))...)
	r := after(t, append(shop(3), sitemap())...)
	for range 2 {
		r.expect("1 unverified", append(shop(2), sitemap().lost(NotFound))...)
	}
}

func TestAPageThatGoesBlankMustStaySoForItsRecordsToBeGone(t *testing.T) {
	const category, second = home + "/c", home + "/c?page=2"
	withCategory := func(behind ...*Page) []*Page { return append(append(shop(3), page(home, category)), behind...) }
	secondPage := page(category, second)
	secondPage.Trail.Page = 1
	full := withCategory(
		page(category, home+"/a").with(productShape, `{"sku":"a"}`), secondPage, page(second, home+"/b").with(productShape, `{"sku":"b"}`),
	)
	r := after(t, full...)
	r.expect("gone s3; 2 unverified", slices.Delete(withCategory(), 3, 4)...)
	r.expect("new s3", full...)
	r.expect("2 unverified", withCategory()...)
	r.expect("gone a; gone b", withCategory()...)

	rows := func(records ...string) *Page { return page("", home).with(rowShape, records...) }
	r = after(t, rows(`{"sku":"a"}`))
	r.expect("1 unverified", rows())
	r.expect("gone a", rows())
}

func TestAPageTakenOffTheListIsNotGoneUntilAccepted(t *testing.T) {
	a, b := page("", home+"/a").with(productShape, `{"sku":"a"}`), page("", home+"/b").with(productShape, `{"sku":"b"}`)
	r := after(t, a, b)
	r.expect("1 unverified", a)
	r.accept = true
	r.expect("gone b", a)
}

func TestNothingIsGoneByAbsenceUnderAWatermark(t *testing.T) {
	rows := func(records ...string) *Page {
		p := page("", home).with(&journal.Shape{Key: []string{"id"}, Rows: true}, records...)
		p.Trail.Watermark = journal.Watermarked{Field: "id"}
		return p
	}
	if got := after(t, rows(`{"id":1}`, `{"id":2}`)).expect("new 3", rows(`{"id":3}`)); got.Unchanged != 2 {
		t.Errorf("%+v", got.Counts)
	}
}

func TestAFieldThatFades(t *testing.T) {
	without := func(products, lacking int) []*Page { return edited(shop(products), 1, lacking, `,"price":10`, "") }
	if got := after(t, shop(20)...).night(without(20, 9)...); got.Changed != 9 {
		t.Errorf("nine are too few, but: %s", got)
	}
	if got := after(t, shop(51)...).night(without(51, 10)...); got.Changed != 10 {
		t.Errorf("under a fifth are too few, but: %s", got)
	}
	r := after(t, shop(50)...)
	r.expect("coverage_fell 10 extract.price", without(50, 10)...)
	partly := without(50, 10)
	for _, p := range partly[3:] {
		p.lost(Untried)
	}
	r.expect("48 unverified; coverage_fell 2 extract.price", partly...)
	repaired := under(edited(shop(50), 1, 1, "10", "7"), func(s *journal.Shape) { s.Fields[1].Place++ })
	r.expect("changed s1 {price:{old:10,new:7}}", repaired...)

	r = after(t, shop(50)...)
	r.night(without(50, 10)...)
	r.accept = true
	if got := r.night(without(50, 10)...); got.Changed != 10 || len(got.warnings) > 0 {
		t.Errorf("accepted: %s", got)
	}
}

func TestAMemberOfAFieldFades(t *testing.T) {
	offering := func(offers string) []*Page { return edited(shop(12), 1, 12, ":10", ":"+offers) }
	const both = `[{"size":"S","cost":1},{"size":"L","cost":2}]`
	r := after(t, offering(both)...)
	r.expect("coverage_fell 12 extract.price.cost", offering(`[{"size":"S"},{"size":"L"}]`)...)
	r.expect("", offering(both)...)
	if got := r.night(offering(`[{"size":"S"},{"size":"L","cost":2}]`)...); got.Changed != 12 {
		t.Errorf("one offer still has a cost, but: %s", got)
	}
	after(t, offering(`{"net":{"eur":1,"usd":2}}`)...).expect("coverage_fell 12 extract.price.net.usd", offering(`{"net":{"eur":1}}`)...)
}

func TestANoticeInPlaceOfAPageIsNoChange(t *testing.T) {
	byPage := func(pages []*Page) []*Page { return under(pages, func(s *journal.Shape) { s.Key = nil }) }
	down := func(products, notices int) []*Page {
		pages := shop(products)
		for _, p := range pages[1 : notices+1] {
			p.with(productShape, `{"sku":"Back soon"}`)
		}
		return byPage(pages)
	}
	r := after(t, down(20, 0)...)
	r.expect("1 unverified; record_replaced 1", down(20, 1)...)
	r.expect("20 unverified; record_replaced 20; coverage_fell 20 extract.price", down(20, 20)...)
	if got := r.night(down(21, 21)...); len(got.changes) > 0 {
		t.Errorf("a notice at a page that was not known: %s", got)
	}
	r.expect("", down(20, 0)...)

	redesigned := byPage(edited(edited(shop(20), 1, 20, `,"price":10`, ""), 1, 1, "s1", "renamed"))
	if got := after(t, down(20, 0)...).night(redesigned...); got.Changed != 1 || got.Unverified > 0 {
		t.Errorf("a new name in the night of a redesign: %s", got)
	}
	r.accept = true
	if got := r.night(down(20, 1)...); got.Changed != 1 || len(got.warnings) > 0 {
		t.Errorf("accepted: %s", got)
	}
}

func TestANoticesHeadlineIsNoKey(t *testing.T) {
	down := func() []*Page { return edited(shop(5), 1, 1, `"s1","price":10`, `"Back soon"`) }
	r := after(t, shop(5)...)
	r.expect("1 unverified; record_replaced 1", down()...)
	r.expect("", shop(5)...)
	r.expect("gone s1; new s9", edited(shop(5), 1, 1, "s1", "s9")...)
	r.accept = true
	r.expect("new Back soon; gone s9", down()...)
}

func TestARedesignOfOneSiteAmongMany(t *testing.T) {
	r := after(t, append(shop(12), shopAt("https://b.example", 100)...)...)
	r.expect("coverage_fell 12 extract.price", append(edited(shop(12), 1, 12, `,"price":10`, ""), shopAt("https://b.example", 100)...)...)
}

func TestRecordsThatVanishTogether(t *testing.T) {
	r := after(t, shop(20)...)
	r.expect("10 unverified; coverage_fell 10", shop(10)...)
	r.expect("10 unverified; coverage_fell 10", shop(10)...)
	r.expect("", shop(20)...)
	r.expect("20 unverified; key_missing 20 record_key; coverage_fell 20", edited(shop(20), 1, 20, "sku", "x")...)
	r.expect("20 unverified; coverage_fell 20", edited(shop(20), 1, 20, `:"s`, `:"SKU `)...)
	r.accept = true
	if got := r.night(shop(10)...); got.Gone != 10 || len(got.warnings) > 0 {
		t.Errorf("accepted: %s", got)
	}
}

func TestRecordsWithOneKey(t *testing.T) {
	twin := func(price string) *Page {
		return page(home, home+"/0").with(productShape, `{"sku":"s1","price":`+price+`}`)
	}
	r := after(t, shop(1)...)
	r.expect("", append(shop(1), twin("10"))...)
	r.expect("duplicate_key 1 record_key", append(shop(1), twin("99"))...)
	r.expect("duplicate_key 1 record_key", append([]*Page{twin("99")}, shop(1)...)...)
	r.expect("new s1", append(shop(1), shopAt("https://b.example", 1)...)...)
}

func TestEditedRulesMakeNoFlood(t *testing.T) {
	renamed := shop(3)
	for _, p := range renamed {
		p.Kinds = []string{"item", "listing"}
		if p.Shape != nil {
			p.Kind = "item"
		}
	}
	removed := page("", home)
	removed.Kinds = []string{"listing"}
	add := func(s *journal.Shape) {
		s.Fields = append(s.Fields, journal.FieldShape{Name: "ean", Place: 3, Form: 3})
	}
	withEAN := func() []*Page { return edited(shop(3), 1, 3, `"sku":"s`, `"ean":"e","sku":"s`) }
	for name, c := range map[string]struct {
		pages []*Page
		want  string
	}{
		"a field is added":      {edited(under(withEAN(), add), 1, 1, "10", "11"), "changed s1 {price:{old:10,new:11}}; rules_changed 3 extract.ean"},
		"a field is removed":    {under(edited(shop(3), 1, 3, `,"price":10`, ""), func(s *journal.Shape) { s.Fields = s.Fields[:1] }), "rules_changed 3 extract.price"},
		"it has another form":   {under(edited(shop(3), 1, 1, "10", `"10"`), func(s *journal.Shape) { s.Fields[1].Form++ }), "rules_changed 1 extract.price"},
		"it reads another":      {under(edited(shop(3), 1, 3, "10", "8"), func(s *journal.Shape) { s.Fields[1].Place++ }), "rules_changed 3 extract.price"},
		"it finds nothing":      {under(edited(shop(3), 1, 3, `,"price":10`, ""), func(s *journal.Shape) { s.Fields[1].Place++ }), "rules_changed 3 extract.price"},
		"the key is the task":   {under(shop(3), func(s *journal.Shape) { s.Key = nil }), ""},
		"the key is a new name": {under(withEAN(), func(s *journal.Shape) { add(s); s.Key = []string{"sku", "ean"} }), "3 unverified; rules_changed 3 record_key"},
		"the kind is renamed":   {edited(renamed, 1, 1, "10", "11"), "changed s1 {price:{old:10,new:11}}"},
		"the kind is removed":   {[]*Page{removed}, "rules_changed 3 pages"},
	} {
		t.Run(name, func(t *testing.T) {
			r := after(t, shop(3)...)
			r.expect(c.want, c.pages...)
			r.expect("", c.pages...)
		})
	}
}

// The sample was written by the release that brought in its format, and is never changed.
func TestFormat1StillReads(t *testing.T) {
	sample, err := os.ReadFile("testdata/format1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, known: zstd.EncodeTo(nil, sample)}
	r.expect("changed s1 {price:{old:10,new:11}}; gone s2", edited(shop(1), 1, 1, "10", "11")...)
}

func TestADamagedKnownFileIsRefused(t *testing.T) {
	known := after(t, shop(50)...).known
	for name, data := range map[string][]byte{"empty": nil, "cut": known[:len(known)-5], "text": []byte("{}"), "no format": zstd.EncodeTo(nil, []byte("{}\n"))} {
		if err := CheckKnown(bytes.NewReader(data)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, newer := errors.AsType[*store.FormatError](CheckKnown(bytes.NewReader(zstd.EncodeTo(nil, []byte(`{"format":99}`))))); !newer {
		t.Error("a newer format was read")
	}
}
