package content

import (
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
	// raw is the value as the page wrote it, if the page is JSON.
	raw string
	// element is set if the value is an element's text.
	element *html.Node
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

// A record is the part of a page that a locator looks in: an element or a JSON
// value. The zero record is the whole page.
type record struct {
	element *html.Node
	raw     string
}

// find returns the first value that l points at. A locator of another kind
// than the record, such as a header, looks in the whole page.
func (d *document) find(l config.Locator, in record) value {
	switch {
	case l.CSS != nil:
		return elementValue(d.element(l.CSS, in), l.Attr)
	case l.JSON != "" && in.raw != "":
		return jsonValue(lookup(in.raw, l.JSON))
	case l.JSON != "":
		return jsonValue(lookup(d.json(), l.JSON))
	}
	lines := d.Header.Values(l.Header)
	return value{found: len(lines) > 0, text: strings.Join(lines, ", ")}
}

// element returns the first match inside the record, or else the record itself
// if it matches, or else nil.
func (d *document) element(s *config.Selector, in record) *html.Node {
	if in.element == nil {
		return cascadia.Query(d.root(), s)
	}
	n := cascadia.Query(in.element, s)
	if n == nil && s.Match(in.element) {
		return in.element
	}
	return n
}

func elementValue(n *html.Node, attr string) value {
	switch {
	case n == nil:
		return value{}
	case attr == "":
		return value{found: true, text: textOf(n), element: n}
	}
	text, found := attribute(n, attr)
	return value{found: found, text: text}
}

func jsonValue(r gjson.Result) value {
	switch r.Type {
	case gjson.Null:
		return value{}
	case gjson.String:
		return value{found: true, text: r.Str, raw: r.Raw}
	}
	raw := strings.TrimSpace(r.Raw)
	return value{found: true, text: raw, raw: raw}
}

// describe names a locator in a reason, as the config wrote it.
func describe(l config.Locator) string {
	switch {
	case l.CSS != nil && l.Attr != "":
		return "attribute " + l.Attr + " of " + quote(l.CSS.Text)
	case l.CSS != nil:
		return "element " + quote(l.CSS.Text)
	case l.JSON != "":
		return "path " + quote(l.JSON)
	}
	return "header " + l.Header
}
