package content

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// summary says what a page is, for the reason of a check that it failed. It
// gives the page's shape and title, and none of its values, which may be secret.
func (d *document) summary() string {
	switch {
	case len(d.bytes()) == 0:
		return "an empty body"
	case d.json() != "":
		return shape(gjson.Parse(d.json()))
	case d.isHTML():
		if title := findNode(d.root(), func(n *html.Node) bool { return n.DataAtom == atom.Title }); title != nil {
			return "an HTML page titled " + quote(textOf(title))
		}
		return fmt.Sprintf("an untitled HTML page of %d bytes", len(d.bytes()))
	}
	return fmt.Sprintf("%d bytes of %s that are not JSON", len(d.bytes()), quote(cmp.Or(d.mediaType(), "no type")))
}

// shape says what kind of JSON value r is and, for an object, which keys it has.
func shape(r gjson.Result) string {
	switch {
	case r.IsArray():
		return fmt.Sprintf("a JSON array of %d", r.Get("#").Int())
	case r.IsBool():
		return "a JSON boolean"
	case !r.IsObject():
		return "a JSON " + strings.ToLower(r.Type.String())
	}
	const most = 20
	var keys []string
	r.ForEach(func(key, _ gjson.Result) bool {
		keys = append(keys, key.Str)
		return len(keys) < most
	})
	if len(keys) == 0 {
		return "an empty JSON object"
	}
	return "a JSON object with the keys " + quote(strings.Join(keys, ", "))
}
