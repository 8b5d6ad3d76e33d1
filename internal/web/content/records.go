package content

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"github.com/heed/heed/internal/config"
)

// maxRecords bounds the memory that one page's records take.
const maxRecords = 1_000_000

// A recordSet is the records of one page.
type recordSet struct {
	page *document
	// rule is nil if the source does not say where its records are.
	rule *config.Records
	all  []record
	// absent is set when the rule's JSON path leads nowhere, not even to null.
	absent bool
}

// findRecords returns the elements or the members of the array that the
// contract points at. A JSON object there is a single record.
func findRecords(e *config.Expect, d *document) (recordSet, *fault) {
	if e == nil || e.Records == nil {
		return recordSet{page: d}, nil
	}
	s := recordSet{page: d, rule: e.Records}
	if s.rule.InMarkup() || s.rule.Regex != nil {
		s.all = d.recordsInMarkup(s.rule.Locator)
		if len(s.all) == 0 && s.rule.JSON != "" && !d.find(s.rule.Locator, record{}).found {
			return s, breach(CodeMissingValue, "expect.records: %s", d.whyNot(s.rule.Locator, record{}))
		}
		return s, s.overflow()
	}
	switch found := lookup(d.json(), s.rule.JSON); {
	case d.json() == "" && len(d.bytes()) > 0:
		return s, breach(CodeMissingValue, "expect.records: want JSON, found %s", d.summary())
	case found.IsArray():
		found.ForEach(func(_, member gjson.Result) bool {
			s.all = append(s.all, record{raw: member.Raw})
			return len(s.all) <= maxRecords
		})
	case found.IsObject():
		s.all = []record{{raw: found.Raw}}
	case found.Type == gjson.Null:
		s.absent = !found.Exists()
	default:
		return s, breach(CodeMissingValue, "expect.records: want records at %s, found %s", quote(s.rule.JSON), shape(found))
	}
	return s, s.overflow()
}

// recordsInMarkup returns the elements that l finds, or the JSON values that it finds inside them.
func (d *document) recordsInMarkup(l config.Locator) (all []record) {
	if l == (config.Locator{CSS: l.CSS}) { // the usual rule, which needs no element's text
		for n := range d.elements(l.CSS, record{}) {
			all = append(all, record{element: n})
		}
		return all
	}
	for v := range d.findAll(l, record{}) {
		if v.element == nil && v.raw == "" {
			v.raw = string(appendString(nil, v.text))
		}
		all = append(all, record{element: v.element, raw: v.raw})
		if len(all) > maxRecords {
			break
		}
	}
	return all
}

func (s recordSet) overflow() *fault {
	if len(s.all) > maxRecords {
		return breach(CodeSize, "expect.records: found more than %d records, the limit for one page", maxRecords)
	}
	return nil
}

// check holds the records to their count and their fields. A listing's last page, unless it is
// also the first, may have any count, and so may one that was asked only for what is newer.
func (s recordSet) check(anyCount bool) *fault {
	switch {
	case s.rule == nil:
		return nil
	case anyCount:
	case s.absent:
		return breach(CodeMissingValue, "expect.records: nothing at %s; found %s", quote(s.rule.JSON), s.page.summary())
	case s.short():
		return breach(CodeFewRecords, "expect.records.min: want at least %d, found %d in %s", s.rule.Min, len(s.all), s.page.summary())
	}
	for _, field := range s.rule.Fields {
		lacks := func(r record) bool { return !s.page.find(field.Locator, r).found }
		if first := slices.IndexFunc(s.all, lacks); first >= 0 {
			lacking := len(slices.DeleteFunc(slices.Clone(s.all), func(r record) bool { return !lacks(r) }))
			return breach(CodeMissingField, "expect.records.fields: %s is missing or null in %d of %d records, first in record %d",
				quote(field.Name), lacking, len(s.all), first+1)
		}
	}
	return nil
}

// empty reports whether the page is known to have no records.
func (s recordSet) empty() bool { return s.rule != nil && len(s.all) == 0 }

// short reports whether the page has fewer records than its minimum.
func (s recordSet) short() bool { return s.rule != nil && len(s.all) < s.rule.Min }

// digest identifies what a page lists, in whatever order, or is "" if it lists
// nothing. A record with no id stands for itself, and a page with no rule for
// records is known by its body.
func (s recordSet) digest() string {
	if s.empty() {
		return ""
	}
	var sum [sha256.Size]byte
	if s.rule == nil {
		sum = sha256.Sum256(s.page.bytes())
	} else {
		ids := make([]string, len(s.all))
		for i, r := range s.all {
			ids[i] = s.identify(r)
		}
		slices.Sort(ids)
		sum = sha256.Sum256([]byte(strings.Join(ids, "\x00")))
	}
	return hex.EncodeToString(sum[:12])
}

func (s recordSet) identify(r record) string {
	if s.rule.ID != nil {
		if id := s.page.find(*s.rule.ID, r); id.text != "" {
			return id.text
		}
	}
	if r.element == nil {
		return r.raw
	}
	var markup strings.Builder
	_ = html.Render(&markup, r.element) // whatever was written before an error serves as well
	return markup.String()
}
