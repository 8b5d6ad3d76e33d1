package content

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxLinkedDepth is how far into a page's JSON-LD an object is looked for.
const maxLinkedDepth = 16

// linkedData returns the JSON-LD objects of a type that are nearest the top. So
// the page's own Product hides those that it only mentions.
func (s search) linkedData() (found []value) {
	level := s.linkedObjects()
	for range maxLinkedDepth {
		for _, object := range level {
			if slices.Contains(typesOf(object), shortType(s.JSONLD)) {
				found = append(found, jsonValue(object))
			}
		}
		if len(found) > 0 {
			break
		}
		level = membersOf(level)
	}
	return found
}

// linkedObjects returns the objects at the top of a record's JSON-LD, or of its @graph.
func (s search) linkedObjects() (objects []gjson.Result) {
	for _, block := range s.linkedBlocks() {
		for _, object := range objectsIn(gjson.Parse(block)) {
			objects = append(append(objects, object), objectsIn(object.Get(`\@graph`))...)
		}
	}
	return objects
}

func (s search) linkedBlocks() (blocks []string) {
	if s.in.element == nil && s.page.json() != "" {
		return []string{s.page.json()}
	}
	for n := range s.page.top(s.in).Descendants() {
		if isLinkedData(n) && !s.in.excepts(n) {
			text := textOf(n)
			block := s.page.jsonIn(value{text: text})
			if block == "" {
				block = readJSON(strings.TrimRight(linkedSlips.Replace(text), "; "))
			}
			blocks = append(blocks, block)
		}
	}
	return blocks
}

// linkedSlips are what templates leave in JSON-LD, and search engines forgive.
var linkedSlips = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ", "<!--", "", "-->", "",
	"//<![CDATA[", "", "//]]>", "", "/*<![CDATA[*/", "", "/*]]>*/", "", "<![CDATA[", "", "]]>", "")

func isLinkedData(n *html.Node) bool {
	return n.DataAtom == atom.Script && strings.HasPrefix(strings.ToLower(attr(n, "type")), "application/ld+json")
}

// objectsIn returns v if it is an object, or the objects in it if it is an array.
func objectsIn(v gjson.Result) []gjson.Result {
	return slices.DeleteFunc(v.Array(), func(member gjson.Result) bool { return !member.IsObject() })
}

// membersOf returns the objects that are one level further down.
func membersOf(objects []gjson.Result) (members []gjson.Result) {
	for _, object := range objects {
		for key, member := range object.ForEach {
			if key.Str != "@graph" && key.Str != "@context" {
				members = append(members, objectsIn(member)...)
			}
		}
	}
	return members
}

func typesOf(object gjson.Result) (types []string) {
	for _, kind := range object.Get(`\@type`).Array() {
		types = append(types, shortType(kind.Str))
	}
	return types
}

// shortType drops the vocabulary from a type such as https://schema.org/Product.
func shortType(kind string) string { return kind[strings.LastIndexAny(kind, "/:#")+1:] }
