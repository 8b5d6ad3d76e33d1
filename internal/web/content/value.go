package content

import (
	"iter"
	"regexp"
	"strings"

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

func (r record) excepts(n *html.Node) bool { return r.exceptedAt(n) != nil }

// exceptedAt returns the innermost element of except that is n or holds it, or nil.
func (r record) exceptedAt(n *html.Node) *html.Node {
	for ; n != nil && len(r.except) > 0; n = n.Parent {
		if r.except[n] {
			return n
		}
	}
	return nil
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
