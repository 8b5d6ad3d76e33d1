package content

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/config"
)

// whyNot says at which step a locator found nothing, and what was there instead.
// Like a summary, it gives names and none of the page's values.
func (d *document) whyNot(l config.Locator, in record) string {
	if l == (config.Locator{}) {
		return "none of its fields was found"
	}
	place := l
	place.JSON, place.Regex, place.Attr = "", nil, ""
	start := d.find(place, in)
	switch {
	case place == config.Locator{}:
		for start = range d.starts(l, in) {
			break
		}
		if !start.found {
			return "the page is not JSON: it is " + d.summary()
		}
	case !start.found:
		return d.whyNoPlace(place, in)
	case l.Attr != "" && start.element != nil:
		var names []string
		for _, a := range start.element.Attr {
			names = append(names, a.Key)
		}
		start = elementValue(start.element, l.Attr)
		if !start.found {
			return fmt.Sprintf("the first %s has no attribute %s; it has %s", describe(place), l.Attr, listOf(names))
		}
	}
	switch json := l.JSON != "" && d.jsonIn(start) != ""; {
	case json && lookup(d.jsonIn(start), l.JSON).Type == gjson.Null:
		return whyNoPath(d.jsonIn(start), l.JSON)
	case l.Regex != nil && !d.find(l, in).found:
		return "nothing matches the " + describe(l)
	case l.JSON != "" && !json:
		return "the text of " + describe(place) + " is not JSON: cut the JSON out of it with regex"
	}
	return describe(l) + " is there, but gives no value"
}

func (d *document) whyNoPlace(l config.Locator, in record) string {
	switch {
	case l.Header != "":
		return "the answer has no header " + l.Header
	case l.JSONLD != "":
		var types []string
		for _, object := range d.linkedObjects(in) {
			types = append(types, typesOf(object)...)
		}
		return fmt.Sprintf("no JSON-LD object has the type %s; the types found are %s", quote(l.JSONLD), listOf(types))
	case d.json() != "" && in.element == nil:
		return fmt.Sprintf("there is no %s, as the page is %s: use json", describe(l), d.summary())
	case l.Main:
		return "no article was found in " + d.summary()
	case in.element != nil && d.find(l, record{}).found:
		return describe(l) + " is in the page, but not inside the record"
	case l.CSS != nil:
		return "nothing matches " + quote(l.CSS.Text) + d.nearMiss(l.CSS.Text, in)
	}
	return "nothing matches " + describe(l)
}

// nearMiss names the longest start of a selector that does match, or else a class that is spelled much like its own.
func (d *document) nearMiss(selector string, in record) string {
	for start := selector; strings.Contains(start, " "); {
		start = strings.TrimRight(start[:strings.LastIndex(start, " ")], " >+~")
		if group, err := cascadia.ParseGroup(start); err == nil && cascadia.Query(d.top(in), group) != nil {
			return ", though " + quote(start) + " matches"
		}
	}
	_, class, _ := strings.Cut(selector, ".")
	classes := map[string]bool{}
	for n := range d.top(in).Descendants() {
		names, _ := attribute(n, "class")
		for name := range strings.FieldsSeq(names) {
			classes[name] = true
		}
	}
	if near := config.Nearest(class, slices.Sorted(maps.Keys(classes))); class != "" && near != "" {
		return "; the nearest class is " + quote(near)
	}
	return ""
}

// whyNoPath says what is at the longest start of the path that leads somewhere.
func whyNoPath(json, path string) string {
	if lookup(json, path).Exists() {
		return quote(path) + " is null"
	}
	for start := path; strings.Contains(start, "."); {
		start = start[:strings.LastIndex(start, ".")]
		if found := lookup(json, start); found.Exists() {
			return fmt.Sprintf("nothing is at %s; %s is %s", quote(path), quote(start), shape(found))
		}
	}
	return fmt.Sprintf("nothing is at %s in %s", quote(path), shape(gjson.Parse(json)))
}

func listOf(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return quote(strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "))
}
