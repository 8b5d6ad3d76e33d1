package content

import (
	"fmt"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/classify"
)

// A Miss is a rule that found nothing on a page.
type Miss struct {
	Rule string `json:"rule"` // its key in the config
	Why  string `json:"why"`
}

// Misses says which of a policy's rules found nothing on a page, and why. It is for someone who is
// writing rules: it reads the page again, and goes on past a rule that fails the page.
func Misses(p *config.Policy, page Page, found Findings) []Miss {
	m := misses{page: &document{Page: page, policy: p}}
	d := m.page
	records, _ := findRecords(p.Expect, d)
	if records.empty() {
		m.add("expect.records", d.whyNot(records.rule.Locator, record{}))
	}
	places := records.all
	if len(places) == 0 {
		places = []record{{}}
	}
	if !records.empty() {
		m.fields("extract", p.Extract, places)
	}
	if f := p.Follow; f != nil {
		m.follow(f, places[0], found)
	}
	if p.Paginate != nil && found.Next == nil {
		m.locator("paginate.while", p.Paginate.While)
		m.locator(pagingKey(p.Paginate), new(nextLocator(p.Paginate)))
	}
	return m.all
}

type misses struct {
	page *document
	all  []Miss
}

func (m *misses) add(rule, why string) { m.all = append(m.all, Miss{rule, why}) }

// fields reports each field that some of the places lack, and then those inside it.
func (m *misses) fields(parent string, fields []config.Field, places []record) {
	for _, f := range fields {
		name, why, lacking := parent+"."+f.Name, "", 0
		var inner []record
		for _, in := range places {
			w := recordWriter{page: m.page}
			written := w.field(name, &f, in)
			if !written && lacking == 0 {
				why = w.whyMissing(&f, in)
			}
			if !written {
				lacking++
			}
			inner = append(inner, m.placesInside(&f, in)...)
		}
		if lacking > 0 && lacking < len(places) {
			why = fmt.Sprintf("missing in %d of %d; in the first of those, %s", lacking, len(places), why)
		}
		if lacking > 0 {
			m.add(name, why)
		}
		if len(inner) > 0 {
			m.fields(name, partsOf(&f), inner)
		}
	}
}

// partsOf returns the fields that look inside a field's match.
func partsOf(f *config.Field) []config.Field {
	if f.Key == nil {
		return f.Fields
	}
	key, value := *f.Key, *f.Value
	key.Name, value.Name = "key", "value"
	return []config.Field{key, value}
}

func (m *misses) placesInside(f *config.Field, in record) (places []record) {
	parts := partsOf(f)
	switch {
	case len(parts) == 0:
		return nil
	case f.Locator == config.Locator{}:
		return []record{in}
	}
	for v := range m.page.findAll(f.Locator, in) {
		places = append(places, m.page.inside(v, parts...))
		if !f.All && f.Key == nil {
			break
		}
	}
	return places
}

func (m *misses) follow(f *config.Follow, first record, found Findings) {
	d := m.page
	for _, field := range f.Carry {
		name := "follow.carry." + field.Name
		if matched, tried := found.Coverage.Matched[name]; tried && !matched {
			m.add(name, d.whyNot(field.Locator, first))
		}
	}
	switch l := (config.Locator{CSS: f.CSS, JSON: f.JSON}); {
	case len(found.Links) > 0:
	case f.JSON != "" && !d.find(l, first).found && !d.find(l, record{}).found:
		m.add("follow.json", d.whyNot(l, first))
	case f.JSON == "" && d.json() != "":
		m.add("follow", "the page is JSON: say where its links are with follow.json")
	case f.JSON == "" && f.CSS != nil && !d.find(l, record{}).found:
		m.add("follow.css", d.whyNot(l, record{}))
	case len(found.Coverage.Skipped) > 0:
		m.add("follow", "every link was skipped")
	case found.Verdict.Class == classify.OK:
		m.add("follow", "it found no link to another page")
	}
}

// locator reports a locator that finds nothing in the page. It may be nil or zero.
func (m *misses) locator(rule string, l *config.Locator) {
	if l != nil && *l != (config.Locator{}) && !m.page.find(*l, record{}).found {
		m.add(rule, m.page.whyNot(*l, record{}))
	}
}
