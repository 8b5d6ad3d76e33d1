package config

import (
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A key is one setting of the struct S.
type key[S any] struct {
	name   string
	schema *jsonschema.Schema
	read   func(n *node, into *S)
	// unset returns the setting to its default.
	unset func(into *S)
}

// field declares a key whose value goes to one field of S.
func field[S, T any](name string, f form[T], at func(*S) *T, help string) key[S] {
	read := func(n *node, into *S) { f.read(n, at(into)) }
	unset := func(into *S) { *at(into) = f.fresh() }
	return section(name, form[S]{schema: f.schema, read: read}, unset, help)
}

// section declares a key whose value is spread over S itself. unset clears
// the fields that f reads.
func section[S any](name string, f form[S], unset func(*S), help string) key[S] {
	f.schema.Description = help
	return key[S]{name: name, schema: nullable(f.schema), read: f.read, unset: unset}
}

// embed turns the keys of a part of S into keys of S.
func embed[S, T any](keys []key[T], at func(*S) *T) []key[S] {
	var outer []key[S]
	for _, k := range keys {
		outer = append(outer, key[S]{
			name:   k.name,
			schema: k.schema,
			read:   func(n *node, into *S) { k.read(n, at(into)) },
			unset:  func(into *S) { k.unset(at(into)) },
		})
	}
	return outer
}

func names[S any](keys []key[S]) []string {
	var all []string
	for _, k := range keys {
		all = append(all, k.name)
	}
	return all
}

// An object declares a mapping with fixed keys.
type object[S any] struct {
	// keys are read in this order, so each may rely on those before it.
	keys []key[S]
	// needs lists groups of keys, of each of which exactly one must be set.
	// Giving one unsets the others that were inherited.
	needs [][]string
	// check sees the value once its keys are read without a fault.
	check func(n *node, value *S)
	// elsewhere says why a key that is good in another place is not good here, or "".
	elsewhere func(name string) string
	// anchors allows keys that start with x-, which only hold anchors.
	anchors bool
}

func (o object[S]) form() form[S] {
	schema := jsonschema.Schema{
		Types:                []string{"object"},
		Properties:           map[string]*jsonschema.Schema{},
		PropertyOrder:        names(o.keys),
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, k := range o.keys {
		schema.Properties[k.name] = k.schema
	}
	if o.anchors {
		schema.PatternProperties = map[string]*jsonschema.Schema{"^x-": {}}
	}
	return form[S]{schema: schema, read: o.read, fill: o.fill}
}

func (o object[S]) fill(into *S) {
	for _, k := range o.keys {
		k.unset(into)
	}
}

func (o object[S]) read(n *node, into *S) {
	if why := n.notMapping(); why != "" {
		n.fail(why)
		return
	}
	faults := n.doc.failures
	o.refuseUnknown(n)
	if n.doc.failures == faults {
		o.choose(n, into)
	}
	for _, k := range o.keys {
		switch value := n.get(k.name); {
		case value == nil:
		case value.null():
			k.unset(into)
		default:
			k.read(value, into)
		}
	}
	if o.check != nil && n.doc.failures == faults {
		o.check(n, into)
	}
}

func (o object[S]) refuseUnknown(n *node) {
	for _, value := range n.children {
		known := slices.ContainsFunc(o.keys, func(k key[S]) bool { return k.name == value.key })
		if known || o.anchors && strings.HasPrefix(value.key, "x-") {
			continue
		}
		if o.elsewhere != nil {
			if why := o.elsewhere(value.key); why != "" {
				value.fail(why)
				continue
			}
		}
		n.doc.fail(value.line, n.path(), showName(value.key)+" is unknown: "+advise(value.key, names(o.keys)))
	}
}

// choose holds n to the groups in needs.
func (o object[S]) choose(n *node, into *S) {
	for _, group := range o.needs {
		given := slices.DeleteFunc(slices.Clone(group), func(name string) bool { return !n.gives(name) })
		unsets := slices.ContainsFunc(group, func(name string) bool { return n.get(name) != nil })
		switch {
		case len(given) > 1:
			n.get(given[1]).failf("it does not go with %s: give one of %s", given[0], either(group))
		case len(given) == 0 && (!n.inherits || unsets):
			n.failf("%s is missing", either(group))
		case len(given) == 1:
			for _, k := range o.keys {
				if k.name != given[0] && slices.Contains(group, k.name) {
					k.unset(into)
				}
			}
		}
	}
}

// order keeps low at or under high. If n gives only one of them, the other
// makes way; if it gives both, they must agree.
func order[T ~int64](n *node, lowKey, highKey string, low, high *T) {
	switch {
	case *low <= *high:
	case n.gives(lowKey) && n.gives(highKey):
		n.get(lowKey).failf("it is above %s", highKey)
	case n.gives(highKey):
		*low = *high
	default:
		*high = *low
	}
}
