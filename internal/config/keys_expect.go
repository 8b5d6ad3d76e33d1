package config

import (
	"regexp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

func expectForm() form[Expect] {
	return object[Expect]{keys: []key[Expect]{
		field("content_type", scalar(anyText(), parseMediaType), func(e *Expect) *string { return &e.ContentType },
			"The media type, such as application/json."),
		field("size", sizeForm(), func(e *Expect) *Size { return &e.Size },
			"Bounds on the body's size."),
		field("contains", list(plainText()), func(e *Expect) *[]string { return &e.Contains },
			"Texts that must all be in the page."),
		field("not_contains", list(plainText()), func(e *Expect) *[]string { return &e.NotContains },
			"Texts of which none may be in the page."),
		field("final_url", pattern(), func(e *Expect) **regexp.Regexp { return &e.FinalURL },
			"A regular expression that the URL must match after redirects."),
		field("css", list(selector()), func(e *Expect) *[]*Selector { return &e.CSS },
			"Selectors that must all match."),
		field("xpath", list(xPath()), func(e *Expect) *[]string { return &e.XPath },
			"XPath expressions that must all match."),
		field("jsonld", list(plainText()), func(e *Expect) *[]string { return &e.JSONLD },
			"Types that must all be in the page's JSON-LD."),
		field("json", list(jsonPath()), func(e *Expect) *[]string { return &e.JSON },
			"Paths that must all be present."),
		field("location", optional(locatorForm()), func(e *Expect) **Locator { return &e.Location },
			"Points at a value that must name the last part of the task's location."),
		field("records", optional(recordsForm()), func(e *Expect) **Records { return &e.Records },
			"Where the page's records are, and what each must have."),
	}}.form()
}

func sizeForm() form[Size] {
	return object[Size]{
		keys: []key[Size]{
			field("min", size(parseSize), func(s *Size) *int64 { return &s.Min }, "The least size."),
			field("max", size(ParseLimit), func(s *Size) *int64 { return &s.Max }, "The greatest size."),
		},
		check: func(n *node, s *Size) {
			if s.Max > 0 && s.Min > s.Max {
				n.failf("min, %d bytes, is above max, %d bytes", s.Min, s.Max)
			}
		},
	}.form()
}

func recordsForm() form[Records] {
	locator, asPath, asSelector := locatorForm(), jsonPath(), selector()
	// within reads text in the syntax that suits the records.
	within := func(n *node, r *Records) (l Locator) {
		switch {
		case n.kind == yaml.MappingNode:
			locator.read(n, &l)
		case r.syntax() == "css":
			asSelector.read(n, &l.CSS)
		case r.syntax() == "xpath":
			xPath().read(n, &l.XPath)
		default:
			asPath.read(n, &l.JSON)
		}
		return l
	}
	id := form[Records]{
		schema: jsonschema.Schema{AnyOf: []*jsonschema.Schema{nullable(anyText()), &locator.schema}},
		read:   func(n *node, r *Records) { r.ID = new(within(n, r)) },
	}
	fields := form[Records]{schema: list(plainText()).schema, read: func(n *node, r *Records) {
		r.Fields = nil
		for _, item := range n.items() {
			if item.kind == yaml.MappingNode {
				item.fail("want a path or a selector")
				continue
			}
			r.Fields = append(r.Fields, Field{Name: item.text, Locator: within(item, r)})
		}
	}}
	place := func(r *Records) *Locator { return &r.Locator }
	finders := slices.DeleteFunc(locatorKeys(), func(k key[Locator]) bool { return k.name == "main" || k.name == "header" })
	records := locating(object[Records]{
		keys: append(embed(finders, place),
			field("min", count(0).or("0"), func(r *Records) *int { return &r.Min }, "The fewest records on a page, but for a listing's last."),
			section("id", id, func(r *Records) { r.ID = nil }, "The path or selector of a record's id, by which a repeated page is known."),
			section("fields", fields, func(r *Records) { r.Fields = nil }, "Paths or selectors that every record must have, not null."),
		),
		check: func(n *node, r *Records) {
			if r.JSON == "" && !r.InMarkup() {
				n.fail("json, css, xpath or jsonld is missing")
			}
		},
	}, place)

	readKeys := records.read
	records.read = func(n *node, r *Records) {
		inherited := r.syntax()
		readKeys(n, r)
		// What was inherited points into records of another kind.
		if r.syntax() != inherited && n.get("id") == nil {
			r.ID = nil
		}
		if r.syntax() != inherited && n.get("fields") == nil {
			r.Fields = nil
		}
	}
	return records
}

// syntax returns the key of the locator that points within such a record.
func (r *Records) syntax() string {
	switch {
	case r.JSON == "" && r.CSS != nil:
		return "css"
	case r.JSON == "" && r.XPath != "":
		return "xpath"
	}
	return "json"
}
