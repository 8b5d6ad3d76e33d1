package content

import (
	"iter"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"github.com/heed/heed/internal/config"
)

// A search is one locator at work in one record of a page.
type search struct {
	config.Locator
	page *document
	in   record
}

// find returns the first value that l points at. A locator of another kind
// than the record, such as a header, looks in the whole page.
func (d *document) find(l config.Locator, in record) value {
	switch { // most rules are this plain, and run for each field of each record
	case l == config.Locator{JSON: l.JSON} && l.JSON != "" && in.raw != "":
		return jsonValue(lookup(in.raw, l.JSON))
	case l == config.Locator{CSS: l.CSS, Attr: l.Attr} && l.CSS != nil && in.except == nil:
		n := cascadia.Query(d.top(in), l.CSS)
		if n == nil && in.element != nil && l.CSS.Match(in.element) {
			n = in.element
		}
		return elementValue(n, l.Attr)
	}
	return search{l, d, in}.first()
}

func (s search) first() value {
	for start := range s.starts() {
		for v := range s.readOn(start, false) {
			return v
		}
		// A path or a pattern picks among the elements, as among a page's scripts. Any other
		// later match would be about something else, such as a related product.
		if s.JSON == "" && s.Regex == nil || s.JSONLD != "" {
			break
		}
	}
	return value{}
}

// findAll yields every value that l points at. A JSON array counts as its members.
func (d *document) findAll(l config.Locator, in record) iter.Seq[value] {
	s := search{l, d, in}
	return flatMap(s.starts(), func(start value) iter.Seq[value] { return s.readOn(start, true) })
}

// starts yields what a locator finds before its path and its pattern are applied.
func (s search) starts() iter.Seq[value] {
	switch {
	case s.CSS != nil:
		return flatMap(s.page.elements(s.CSS, s.in), func(n *html.Node) iter.Seq[value] { return only(elementValue(n, s.Attr)) })
	case s.XPath != "":
		return s.evaluate()
	case s.JSONLD != "":
		return slices.Values(s.linkedData())
	case s.Main:
		return only(elementValue(s.page.article().body, ""))
	case s.Header != "":
		lines := s.page.Header.Values(s.Header)
		return only(value{found: len(lines) > 0, text: strings.Join(lines, ", ")})
	case s.JSON == "" && s.Regex == nil:
		return only(value{})
	case s.in.raw != "":
		return only(jsonValue(gjson.Parse(s.in.raw)))
	case s.JSON == "" && s.in.element != nil:
		return only(elementValue(s.in.element, ""))
	case s.JSON != "" && s.page.json() != "":
		return only(value{found: true, text: s.page.json(), raw: s.page.json()})
	case s.Regex != nil:
		return only(value{found: true, text: s.page.text()})
	}
	return only(value{})
}

// readOn yields what the locator's path and pattern find inside start.
func (s search) readOn(start value, all bool) iter.Seq[value] {
	path := func(v value) iter.Seq[value] { return s.atPath(v, all) }
	pattern := func(v value) iter.Seq[value] { return matches(s.Regex, v) }
	switch {
	case !start.found:
		return func(func(value) bool) {}
	case s.JSON == "":
		return pattern(start)
	case s.Regex == nil:
		return path(start)
	case s.page.jsonIn(start) == "":
		return flatMap(pattern(start), path) // the pattern cuts JSON out of a script
	}
	return flatMap(path(start), pattern)
}

// atPath yields the value at the locator's path inside v or, with all, the members of the array there.
func (s search) atPath(v value, all bool) iter.Seq[value] {
	return func(yield func(value) bool) {
		each := func(_, r gjson.Result) bool { return r.Type == gjson.Null || yield(jsonValue(r)) }
		if found := lookup(s.page.jsonIn(v), s.JSON); all && found.IsArray() {
			found.ForEach(each)
		} else {
			each(found, found)
		}
	}
}

// elements yields the matches inside the record, or else the record itself if it matches.
func (d *document) elements(s *config.Selector, in record) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) {
		none := true
		for n := range d.top(in).Descendants() {
			if n.Type != html.ElementNode || !s.Match(n) || in.excepts(n) {
				continue
			}
			none = false
			if !yield(n) {
				return
			}
		}
		if none && in.element != nil && s.Match(in.element) {
			yield(in.element)
		}
	}
}

// top returns the record's element, or else the page's root.
func (d *document) top(in record) *html.Node {
	if in.element != nil {
		return in.element
	}
	return d.root()
}
