package content

import (
	"iter"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"github.com/heed/heed/internal/config"
)

// A value is what a locator found. The zero value is nothing, and so is null.
type value struct {
	found bool
	text  string
	// raw is the value as the page wrote it, if it is JSON.
	raw string
	// element is set if the value is an element's text.
	element *html.Node
	// forPrograms is set if the value is from JSON or a content attribute, where
	// a number has a decimal point in every language.
	forPrograms bool
}

// truthy reports whether a value says yes. An element does so by being there.
func (v value) truthy() bool {
	if !v.found || v.element != nil {
		return v.found
	}
	switch strings.ToLower(strings.Join(strings.Fields(v.text), "")) {
	case "", "0", "false", "no", "null", "[]", "{}":
		return false
	}
	return true
}

// A record is the part of a page that a locator looks in: an element, a JSON
// value, or both. The zero record is the whole page.
type record struct {
	element *html.Node
	raw     string
	// except holds elements that are passed over, with all that is inside them.
	except map[*html.Node]bool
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
	return d.search(l, in)
}

func (d *document) search(l config.Locator, in record) value {
	for start := range d.starts(l, in) {
		for v := range d.readOn(l, start, false) {
			return v
		}
		// A path or a pattern picks among the elements, as among a page's scripts. Any other
		// later match would be about something else, such as a related product.
		if l.JSON == "" && l.Regex == nil || l.JSONLD != "" {
			break
		}
	}
	return value{}
}

// findAll yields every value that l points at. A JSON array counts as its members.
func (d *document) findAll(l config.Locator, in record) iter.Seq[value] {
	return flatMap(d.starts(l, in), func(start value) iter.Seq[value] { return d.readOn(l, start, true) })
}

// starts yields what a locator finds before its path and its pattern are applied.
func (d *document) starts(l config.Locator, in record) iter.Seq[value] {
	switch {
	case l.CSS != nil:
		return flatMap(d.elements(l.CSS, in), func(n *html.Node) iter.Seq[value] { return only(elementValue(n, l.Attr)) })
	case l.XPath != "":
		return d.evaluate(l.XPath, l.Attr, in)
	case l.JSONLD != "":
		return d.linkedData(l.JSONLD, in)
	case l.Main:
		return only(elementValue(d.article().body, ""))
	case l.Header != "":
		lines := d.Header.Values(l.Header)
		return only(value{found: len(lines) > 0, text: strings.Join(lines, ", ")})
	case l.JSON == "" && l.Regex == nil:
		return only(value{})
	case in.raw != "":
		return only(jsonValue(gjson.Parse(in.raw)))
	case l.JSON == "" && in.element != nil:
		return only(elementValue(in.element, ""))
	case l.JSON != "" && d.json() != "":
		return only(value{found: true, text: d.json(), raw: d.json()})
	case l.Regex != nil:
		return only(value{found: true, text: d.text()})
	}
	return only(value{})
}

// readOn yields what the locator's path and pattern find inside start.
func (d *document) readOn(l config.Locator, start value, all bool) iter.Seq[value] {
	path := func(v value) iter.Seq[value] { return d.atPath(l.JSON, v, all) }
	pattern := func(v value) iter.Seq[value] { return matches(l.Regex, v) }
	switch {
	case !start.found:
		return func(func(value) bool) {}
	case l.JSON == "":
		return pattern(start)
	case l.Regex == nil:
		return path(start)
	case d.jsonIn(start) == "":
		return flatMap(pattern(start), path) // the pattern cuts JSON out of a script
	}
	return flatMap(path(start), pattern)
}

// atPath yields the value at a path inside v or, with all, the members of the array there.
func (d *document) atPath(path string, v value, all bool) iter.Seq[value] {
	return func(yield func(value) bool) {
		each := func(_, r gjson.Result) bool { return r.Type == gjson.Null || yield(jsonValue(r)) }
		if found := lookup(d.jsonIn(v), path); all && found.IsArray() {
			found.ForEach(each)
		} else {
			each(found, found)
		}
	}
}

// jsonIn returns the JSON that v is or that its text holds, or "".
func (d *document) jsonIn(v value) string {
	if v.raw != "" {
		return v.raw
	}
	standard, known := d.embedded[v.text]
	if !known {
		standard = readJSON(v.text)
		if d.embedded == nil {
			d.embedded = map[string]string{}
		}
		if len(d.embedded) < embeddedKept {
			d.embedded[v.text] = standard
		}
	}
	return standard
}

// embeddedKept is how many texts inside a page are remembered as JSON, since many fields read the same script.
const embeddedKept = 8

// matches yields, for each match in v, the first group that took part, or the
// whole match if the pattern has no groups. With no pattern it yields v.
func matches(pattern *regexp.Regexp, v value) iter.Seq[value] {
	if pattern == nil {
		return only(v)
	}
	return func(yield func(value) bool) {
		// Most callers stop at the first match, so the rest are looked for only when asked for.
		for skip, most := range [...]int{1, maxRecords + 1} {
			all := pattern.FindAllStringSubmatchIndex(v.text, most)
			if len(all) == 0 {
				return
			}
			for _, match := range all[skip:] {
				if text := firstGroup(v.text, match); text != "" && !yield(value{found: true, text: text, forPrograms: v.forPrograms}) {
					return
				}
			}
		}
	}
}

func firstGroup(text string, match []int) string {
	for i := min(2, len(match)-2); i < len(match); i += 2 {
		if match[i] >= 0 {
			return text[match[i]:match[i+1]]
		}
	}
	return ""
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

func (r record) excepts(n *html.Node) bool {
	for ; n != nil && r.except != nil; n = n.Parent {
		if r.except[n] {
			return true
		}
	}
	return false
}

func elementValue(n *html.Node, attr string) value {
	switch {
	case n == nil:
		return value{}
	case attr == "":
		return value{found: true, text: textOf(n), element: n}
	}
	text, found := attribute(n, attr)
	return value{found: found, text: text, forPrograms: strings.EqualFold(attr, "content")}
}

func jsonValue(r gjson.Result) value {
	switch r.Type {
	case gjson.Null:
		return value{}
	case gjson.String:
		return value{found: true, text: r.Str, raw: r.Raw, forPrograms: true}
	}
	raw := strings.TrimSpace(r.Raw)
	return value{found: true, text: raw, raw: raw, forPrograms: true}
}

func only(v value) iter.Seq[value] {
	return func(yield func(value) bool) { yield(v) }
}

func flatMap[T any](from iter.Seq[T], each func(T) iter.Seq[value]) iter.Seq[value] {
	return func(yield func(value) bool) {
		for item := range from {
			for v := range each(item) {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// describe names a locator in a reason, as the config wrote it.
func describe(l config.Locator) string {
	var parts []string // from the inside out
	add := func(given bool, part string) {
		if given {
			parts = append(parts, part)
		}
	}
	if l.Regex != nil {
		parts = append(parts, "pattern `"+l.Regex.String()+"`")
	}
	add(l.JSON != "", "path "+quote(l.JSON))
	add(l.Attr != "", "attribute "+l.Attr)
	if l.CSS != nil {
		parts = append(parts, "element "+quote(l.CSS.Text))
	}
	add(l.XPath != "", "XPath "+quote(l.XPath))
	add(l.JSONLD != "", "JSON-LD of type "+quote(l.JSONLD))
	add(l.Main, "the article")
	add(l.Header != "", "header "+l.Header)
	return strings.Join(parts, " of ")
}
