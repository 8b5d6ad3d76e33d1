package changes

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/record/journal"
)

func TestMarksCompareByWhatTheyAre(t *testing.T) {
	for _, ascending := range [][2]string{
		{`9`, `10`}, {`"9"`, `"10"`}, {`9007199254740992`, `9007199254740993`}, {`-2`, `1.5e0`},
		{`"2026-03-01T12:00:00+02:00"`, `"2026-03-01T11:00:00Z"`}, {`"2026-03-01T11:00:00Z"`, `"2026-03-01T11:00:00.5Z"`},
		{`"Wed, 25 Feb 2026 10:00:00 GMT"`, `"Mon, 02 Mar 2026 10:00:00 GMT"`}, {`"2026-03-01"`, `"2026-03-01 00:00:01"`},
		{`"n/a"`, `"2026-03-01"`}, {`"not known!"`, `"2026-03-01"`}, {`"unknown"`, `3`}, {`"01HZ"`, `"01J0"`}, {`"00000019"`, `"0000001a"`},
		{``, `"a"`}, {`null`, `0`}, {`""`, `"a"`}, {`[9]`, `1`},
	} {
		low, high := gjson.Parse(ascending[0]), gjson.Parse(ascending[1])
		if !isGreater(high, low) || isGreater(low, high) || isGreater(high, high) {
			t.Errorf("%s does not come before %s", low.Raw, high.Raw)
		}
	}
}

func TestAMarkMovesOnlyAfterARunThatLostNothing(t *testing.T) {
	marked := func(request string, p *Page) *Page {
		p.Trail.Watermark = journal.Watermarked{Request: idOf(request), Field: "n"}
		return p
	}
	const a, b = home + "/a", home + "/b"
	detail := func() *Page { return marked(a, page(a, a+"/1").with(productShape, `{"n":99}`)) }
	second := func() *Page {
		p := marked(a, page(a, a+"?page=2").with(productShape, `{"n":8}`))
		p.Trail.Depth, p.Trail.Page = 0, 1
		return p
	}
	cut := second()
	cut.Unfinished = true
	before := Marks{idOf(a): {ID: idOf(a), Mark: journal.Mark{Field: "n", Value: json.RawMessage("5")}}}
	for name, c := range map[string]struct {
		page *Page
		want string
	}{
		"a second page": {second(), "8"}, "a detail, read later": {detail(), "7"}, "a detail that is gone": {detail().lost(NotFound), "7"},
		"a lost detail": {detail().lost(Failed), "5"}, "a deferred detail": {detail().lost(Untried), "5"},
		"a missing page": {second().lost(NotFound), "5"}, "a cut listing": {cut, "5"},
	} {
		run := Marks{}
		for _, p := range []*Page{c.page, marked(a, page("", a).with(productShape, `{"n":7}`, `{"n":3}`)), marked(b, page("", b).with(productShape, `{"n":1}`))} {
			run.Add(p)
		}
		if next := run.Advance(before); len(next) != 2 || string(next[0].Value) != c.want || string(next[1].Value) != "1" {
			t.Errorf("%s: %+v", name, next)
		}
	}
	if next := (Marks{}).Advance(before); len(next) != 1 || string(next[0].Value) != "5" {
		t.Errorf("a request that was not made has lost its mark: %+v", next)
	}
}
