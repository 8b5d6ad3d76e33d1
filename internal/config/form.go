package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

// A form is a way to write a value of type T.
type form[T any] struct {
	schema jsonschema.Schema
	// read reads n over what into holds, and reports faults on n. It never
	// writes through a pointer, map or slice that it finds there: those are
	// shared with the level that was inherited from.
	read func(n *node, into *T)
	// fill sets the defaults in a zero value. It is nil if there are none.
	fill func(into *T)
}

// fresh returns the value of a key that is not set.
func (f form[T]) fresh() (value T) {
	if f.fill != nil {
		f.fill(&value)
	}
	return value
}

// or gives a form of one value its default, as a user would write it.
func (f form[T]) or(text string) form[T] {
	var value T
	d := &document{name: "the default " + text}
	f.read(&node{doc: d, kind: yaml.ScalarNode, text: text}, &value)
	if d.err() != nil {
		panic(d.err())
	}
	f.fill = func(into *T) { *into = value }
	f.schema.Default = []byte(text)
	if slices.Contains(f.schema.Types, "string") {
		f.schema.Default = []byte(strconv.Quote(text))
	}
	return f
}

// single is the form of one value, which parse gets as it was written.
func single[T any](schema jsonschema.Schema, parse func(string) (T, error)) form[T] {
	return form[T]{schema: schema, read: func(n *node, into *T) {
		switch {
		case n.kind == yaml.SequenceNode:
			n.fail("want one value, not a list")
		case n.kind == yaml.MappingNode:
			n.fail("want one value, not keys of its own")
		case n.isNull:
			n.fail(noValue)
		default:
			value, err := parse(n.text)
			if err != nil {
				n.fail(err.Error())
				return
			}
			*into = value
		}
	}}
}

const (
	noValue    = "the value is missing: if it starts with # or &, put it in quotes"
	nothingSet = "nothing is set here: give it a value, or null to unset it"
)

// scalar is single for a value that takes no variables. One that is written
// there is refused, since it would otherwise be used as plain text.
func scalar[T any](schema jsonschema.Schema, parse func(string) (T, error)) form[T] {
	return single(schema, func(text string) (value T, err error) {
		text, err = Template(text).Expand(func(string) (string, bool) { return "", false })
		if err != nil {
			return value, errors.New("${…} is read only in headers, credentials, proxies and the webhook; write $${ for a plain ${")
		}
		return parse(text)
	})
}

// optional is the form of a value that is nil until it is set.
func optional[T any](f form[T]) form[*T] {
	return form[*T]{schema: f.schema, read: func(n *node, into **T) {
		if n.blank() {
			n.fail(nothingSet)
			return
		}
		value := f.fresh()
		n.inherits = *into != nil
		if n.inherits {
			value = **into
		}
		f.read(n, &value)
		*into = &value
	}}
}

// list is the form of a list, which replaces an inherited one. One item may be
// written without the brackets.
func list[T any](item form[T]) form[[]T] {
	array := jsonschema.Schema{Types: []string{"array", "null"}, Items: &item.schema}
	return form[[]T]{
		schema: jsonschema.Schema{AnyOf: []*jsonschema.Schema{&array, &item.schema}},
		read: func(n *node, into *[]T) {
			*into = nil
			if n.blank() && slices.Contains(item.schema.Types, "object") {
				n.fail(nothingSet)
				return
			}
			for _, child := range n.items() {
				value := item.fresh()
				item.read(child, &value)
				*into = append(*into, value)
			}
		},
	}
}

// items takes a blank for one missing item: in "css: #main" it is no empty list.
func (n *node) items() []*node {
	if n.kind == yaml.SequenceNode {
		return n.children
	}
	return []*node{n}
}

// notMapping says why n is no mapping, or "". Keys that are all commented out
// leave a blank, which counts as an empty one.
func (n *node) notMapping() string {
	switch {
	case n.kind == yaml.MappingNode, n.blank():
		return ""
	case n.kind == yaml.SequenceNode:
		return "want keys with values, not a list"
	}
	return "want keys with values, such as {key: value}, with a space after each colon"
}

// entries returns the values of a mapping whose keys are the user's own.
func (n *node) entries(limit int) []*node {
	if why := n.notMapping(); why != "" {
		n.fail(why)
		return nil
	}
	if len(n.children) > limit {
		n.failf("there are %d entries, and the limit is %d", len(n.children), limit)
		return nil
	}
	return n.children
}

// entrySchema describes a mapping from the user's own names to values.
func entrySchema(value jsonschema.Schema) jsonschema.Schema {
	return jsonschema.Schema{Types: []string{"object"}, AdditionalProperties: nullable(value)}
}

// maxNames bounds the headers, form fields and extracted values of one level.
const maxNames = 256

// named is the form of a mapping that merges with an inherited one, name by
// name. canonical checks a name, and returns the spelling to keep it under.
func named[T any](canonical func(string) (string, error), f form[T]) form[map[string]T] {
	return form[map[string]T]{schema: entrySchema(f.schema), read: func(n *node, into *map[string]T) {
		all, lines := map[string]T{}, map[string]int{}
		maps.Copy(all, *into)
		for _, entry := range n.entries(maxNames) {
			name, err := canonical(entry.key)
			switch first, repeated := lines[name]; {
			case err != nil:
				entry.fail(err.Error())
			case repeated:
				entry.failf("it is also set on line %d, in another letter case", first)
			case entry.null():
				delete(all, name)
			default:
				value := f.fresh()
				f.read(entry, &value)
				all[name] = value
			}
			lines[name] = entry.line
		}
		*into = all
	}}
}

// choice is the form of one word out of a few.
func choice[T ~string](words ...T) form[T] {
	schema := jsonschema.Schema{Types: []string{"string"}}
	var choices []string
	for _, word := range words {
		choices, schema.Enum = append(choices, string(word)), append(schema.Enum, word)
	}
	return scalar(schema, func(text string) (T, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("%s is not a choice here: %s", show(text), advise(text, choices))
		}
		return T(text), nil
	})
}

// flag is the form of a choice between two words.
func flag(yes, no string) form[bool] {
	words := choice(yes, no)
	return form[bool]{schema: words.schema, read: func(n *node, into *bool) {
		var word string
		words.read(n, &word)
		*into = word == yes
	}}
}

func boolean() form[bool] {
	return scalar(jsonschema.Schema{Types: []string{"boolean"}}, func(text string) (bool, error) {
		if word := strings.ToLower(text); word == "true" || word == "false" {
			return word == "true", nil
		}
		return false, fmt.Errorf("%s is neither true nor false", show(text))
	})
}

func integer(least, most int) form[int] {
	schema := jsonschema.Schema{Types: []string{"integer"}, Minimum: new(float64(least)), Maximum: new(float64(most))}
	return scalar(schema, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%s is not a whole number from %d to %d", show(text), least, most)
		}
		return n, nil
	})
}
