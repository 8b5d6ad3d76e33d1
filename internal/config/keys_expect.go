package config

import (
	"regexp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

func locatorKinds() []string { return []string{"json", "css", "header"} }

func locatorKeys() []key[Locator] {
	return []key[Locator]{
		field("json", jsonPath(), func(l *Locator) *string { return &l.JSON }, "A path in a JSON body, in gjson syntax."),
		field("css", selector(), func(l *Locator) **Selector { return &l.CSS }, "A CSS selector, for the text of its first match."),
		field("attr", plainText(), func(l *Locator) *string { return &l.Attr }, "With css, the attribute to take in place of the text."),
		field("header", scalar(anyText(), parseHeaderName), func(l *Locator) *string { return &l.Header }, "The name of a response header."),
	}
}

func locatorForm() form[Locator] {
	keys := object[Locator]{keys: locatorKeys(), needs: [][]string{locatorKinds()}, check: checkLocator}.form()
	return form[Locator]{schema: keys.schema, read: func(n *node, l *Locator) {
		if n.kind != yaml.MappingNode {
			n.fail("say where the value is: {json: PATH}, {css: SELECTOR} or {header: NAME}")
			return
		}
		keys.read(n, l)
	}}
}

// checkLocator drops an attr that was meant for an inherited selector.
func checkLocator(n *node, l *Locator) {
	switch {
	case n.gives("attr") && l.CSS == nil:
		n.get("attr").fail("it needs css, to pick the element")
	case !n.gives("attr") && slices.ContainsFunc(locatorKinds(), n.gives):
		l.Attr = ""
	}
}

// extractForm merges by name, and keeps the order of the file.
func extractForm() form[[]Field] {
	locator := locatorForm()
	return form[[]Field]{schema: entrySchema(locator.schema), read: func(n *node, into *[]Field) {
		fields := slices.Clone(*into)
		for _, entry := range n.entries(maxNames) {
			at := slices.IndexFunc(fields, func(f Field) bool { return f.Name == entry.key })
			entry.inherits = at >= 0
			if !entry.inherits {
				at, fields = len(fields), append(fields, Field{Name: entry.key})
			}
			if entry.null() {
				fields = slices.Delete(fields, at, at+1)
			} else {
				locator.read(entry, &fields[at].Locator)
			}
		}
		*into = fields
	}}
}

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
			field("max", size(parseLimit), func(s *Size) *int64 { return &s.Max }, "The greatest size."),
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
	// within reads text as a path or a selector, whichever the records are found by.
	within := func(n *node, r *Records) (l Locator) {
		switch {
		case n.kind == yaml.MappingNode:
			locator.read(n, &l)
		case r.CSS != nil:
			asSelector.read(n, &l.CSS)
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
	records := object[Records]{
		keys: []key[Records]{
			field("json", asPath, func(r *Records) *string { return &r.JSON }, "The path of the array of records; @this for the whole body."),
			field("css", asSelector, func(r *Records) **Selector { return &r.CSS }, "A selector that matches each record."),
			field("min", count(0).or("0"), func(r *Records) *int { return &r.Min }, "The fewest records on a page, but for a listing's last."),
			section("id", id, func(r *Records) { r.ID = nil }, "The path or selector of a record's id, by which a repeated page is known."),
			section("fields", fields, func(r *Records) { r.Fields = nil }, "Paths or selectors that every record must have, not null."),
		},
		needs: [][]string{{"json", "css"}},
	}.form()

	readKeys := records.read
	records.read = func(n *node, r *Records) {
		if n.gives("json") && r.CSS != nil || n.gives("css") && r.JSON != "" {
			r.ID, r.Fields = nil, nil // they point into records of the other kind
		}
		readKeys(n, r)
	}
	return records
}
