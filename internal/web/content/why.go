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
		for start = range (search{l, d, in}).starts() {
			break
		}
		if !start.found {
			return "the page is not JSON: it is " + d.summary()
		}
	case !start.found:
		return search{place, d, in}.whyNoPlace()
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

func (s search) whyNoPlace() string {
	switch {
	case s.Header != "":
		return "the answer has no header " + s.Header
	case s.JSONLD != "":
		var types []string
		for _, object := range s.linkedObjects() {
			types = append(types, typesOf(object)...)
		}
		return fmt.Sprintf("no JSON-LD object has the type %s; the types found are %s", quote(s.JSONLD), listOf(types))
	case s.page.json() != "" && s.in.element == nil:
		return fmt.Sprintf("there is no %s, as the page is %s: use json", describe(s.Locator), s.page.summary())
	case s.Main:
		return "no article was found in " + s.page.summary()
	case s.in.element != nil && s.page.find(s.Locator, record{}).found:
		return describe(s.Locator) + " is in the page, but not inside the record"
	case s.CSS != nil:
		return "nothing matches " + quote(s.CSS.Text) + s.nearMiss()
	}
	return "nothing matches " + describe(s.Locator)
}

// nearMiss names the longest start of a selector that does match, or else a class that is spelled much like its own.
func (s search) nearMiss() string {
	for start := s.CSS.Text; strings.Contains(start, " "); {
		start = strings.TrimRight(start[:strings.LastIndex(start, " ")], " >+~")
		if group, err := cascadia.ParseGroup(start); err == nil && cascadia.Query(s.page.top(s.in), group) != nil {
			return ", though " + quote(start) + " matches"
		}
	}
	_, class, _ := strings.Cut(s.CSS.Text, ".")
	classes := map[string]bool{}
	for n := range s.page.top(s.in).Descendants() {
		for name := range strings.FieldsSeq(attr(n, "class")) {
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
