package config

import (
	"regexp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

// places are the keys that say where a value is.
var places = []string{"json", "css", "xpath", "jsonld", "main", "header"}

func locatorKeys() []key[Locator] {
	return []key[Locator]{
		field("json", jsonPath(), func(l *Locator) *string { return &l.JSON },
			"A path in gjson syntax: in a JSON body, or inside what css, xpath, jsonld or header finds."),
		field("css", selector(), func(l *Locator) **Selector { return &l.CSS }, "A CSS selector, for the text of its first match."),
		field("xpath", xPath(), func(l *Locator) *string { return &l.XPath }, "An XPath 1.0 expression."),
		field("jsonld", plainText(), func(l *Locator) *string { return &l.JSONLD }, "The @type of an object in the page's JSON-LD, such as Product."),
		field("main", boolean(), func(l *Locator) *bool { return &l.Main }, "With true, the page's article, without the menus and banners round it."),
		field("header", scalar(anyText(), parseHeaderName), func(l *Locator) *string { return &l.Header }, "The name of a response header."),
		field("attr", plainText(), func(l *Locator) *string { return &l.Attr }, "With css or xpath, the attribute to take in place of the text."),
		field("regex", pattern(), func(l *Locator) **regexp.Regexp { return &l.Regex },
			"A regular expression that takes part of the value: its first group, or else its whole match."),
	}
}

// locating is the form of an object whose keys include a locator's. A level that
// names a place starts the locator afresh, and any other adds to the inherited one.
func locating[S any](o object[S], at func(*S) *Locator) form[S] {
	check := o.check
	o.check = func(n *node, s *S) {
		faults := n.doc.failures
		checkLocator(n, at(s))
		if check != nil && n.doc.failures == faults {
			check(n, s)
		}
	}
	f := o.form()
	f.read = func(n *node, s *S) {
		if slices.ContainsFunc(places, n.gives) {
			*at(s) = Locator{}
		}
		o.read(n, s)
	}
	return f
}

// checkLocator refuses keys that do not go together.
func checkLocator(n *node, l *Locator) {
	starts := slices.DeleteFunc(slices.Clone(places), func(name string) bool { return name == "json" || !n.gives(name) })
	switch {
	case len(starts) > 1:
		n.get(starts[1]).failf("it does not go with %s: a value is in one place", starts[0])
	case l.Main && l.JSON != "":
		n.get("json").fail("it does not go with main: an article is not JSON")
	case n.gives("attr") && l.CSS == nil && l.XPath == "":
		n.get("attr").fail("it needs css or xpath, to pick the element")
	}
}

// requirePlace refuses a locator that points nowhere.
func requirePlace(n *node, l *Locator) {
	if *l == (Locator{}) {
		n.failf("%s is missing", either(places))
	}
}

// withKeys refuses a bare selector or path where a locator belongs.
func withKeys[T any](f form[T]) form[T] {
	return form[T]{schema: f.schema, read: func(n *node, into *T) {
		if n.kind != yaml.MappingNode {
			n.fail("say where the value is: {json: PATH}, {css: SELECTOR} or {header: NAME}")
			return
		}
		f.read(n, into)
	}}
}

func locatorForm() form[Locator] {
	return withKeys(locating(object[Locator]{keys: locatorKeys(), check: requirePlace}, func(l *Locator) *Locator { return l }))
}

// fieldSchema is the name under which the schema defines a [Field], which holds others like it.
const fieldSchema = "field"

// fieldForm is the form of one extracted value.
func fieldForm() form[Field] {
	var whole form[Field]
	inner := form[Field]{
		schema: jsonschema.Schema{Ref: "#/$defs/" + fieldSchema},
		read:   func(n *node, f *Field) { whole.read(n, f) },
	}
	locator := func(f *Field) *Locator { return &f.Locator }
	whole = withKeys(locating(object[Field]{
		keys: append(embed(locatorKeys(), locator),
			field("all", boolean(), func(f *Field) *bool { return &f.All }, "With true, a list of every match in place of the first."),
			field("required", boolean(), func(f *Field) *bool { return &f.Required }, "With true, a page that lacks the value fails."),
			field("as", choice(AsText, AsNumber, AsURL, AsHTML, AsMarkdown), func(f *Field) *Conversion { return &f.As },
				"What to turn the value into: text, number, url, html or markdown."),
			field("decimal", choice(".", ","), func(f *Field) *string { return &f.Decimal },
				"The decimal mark of a number that could be read either way, such as 1.221."),
			field("fields", fieldList(inner), func(f *Field) *[]Field { return &f.Fields }, "Values to take from inside the match, as an object."),
			field("key", optional(inner), func(f *Field) **Field { return &f.Key }, "With value, makes an object of all the matches. It names each member."),
			field("value", optional(inner), func(f *Field) **Field { return &f.Value }, "With key, the value of each member."),
		),
		check: checkField,
	}, locator))
	return whole
}

func checkField(n *node, f *Field) {
	grouped, paired := len(f.Fields) > 0, f.Key != nil || f.Value != nil
	switch {
	case n.gives("fields") && !grouped:
		n.get("fields").fail(nothingSet)
	case paired && (f.Key == nil || f.Value == nil):
		n.fail("key and value go together: give both")
	case paired && grouped:
		n.fail("give fields, or key with value, not both")
	case paired && f.All:
		n.fail("all does not go with key and value, which already take every match")
	case paired && (f.Key.All || len(f.Key.Fields) > 0 || f.Key.Key != nil):
		n.fail("key must point at one text, so it takes no all, fields or key")
	case f.As != "" && (grouped || paired):
		n.fail("as is for a single value: put it on the values inside")
	case f.Decimal != "" && f.As != AsNumber:
		n.fail("decimal needs as: number")
	case !grouped || f.All:
		requirePlace(n, &f.Locator)
	}
}

// extractForm is the form of values by name.
func extractForm() form[[]Field] {
	one := fieldForm()
	one.schema = jsonschema.Schema{Ref: "#/$defs/" + fieldSchema}
	return fieldList(one)
}

// fieldList merges by name, and keeps the order of the file.
func fieldList(one form[Field]) form[[]Field] {
	return form[[]Field]{schema: entrySchema(one.schema), read: func(n *node, into *[]Field) {
		fields := slices.Clone(*into)
		for _, entry := range n.entries(maxNames) {
			at := slices.IndexFunc(fields, func(f Field) bool { return f.Name == entry.key })
			if at < 0 {
				at, fields = len(fields), append(fields, Field{Name: entry.key})
			}
			if entry.null() {
				fields = slices.Delete(fields, at, at+1)
			} else {
				one.read(entry, &fields[at])
			}
		}
		*into = fields
	}}
}
