package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const (
	maxDepth = 32
	// maxExpanded bounds a file with its aliases written out, where each key
	// and value counts for nodeSize bytes more than its text.
	maxExpanded = 32 << 20
	nodeSize    = 64
	maxValue    = 64 << 10

	tooDeep = "settings are nested more than 32 deep, or an anchor holds itself"
	noTags  = "YAML tags are not read: if this is text that starts with !, put it in quotes"
)

// A node is one value of the file, with its aliases and merge keys written out.
type node struct {
	doc    *document
	parent *node
	// key is its name in a mapping, and "" in a list.
	key  string
	line int
	kind yaml.Kind
	// text is a scalar as it was written, whatever type YAML would give it.
	text     string
	isNull   bool
	children []*node
	// inherits says that the value is read over one from a less specific level.
	inherits bool
}

// null reports whether the value is the word null or ~, which unsets a key.
func (n *node) null() bool { return n.isNull && n.text != "" }

// blank reports whether nothing at all follows the key.
func (n *node) blank() bool { return n.isNull && n.text == "" }

// get returns the value of a mapping's key, or nil.
func (n *node) get(key string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// gives reports whether a mapping has the key, with a value other than null.
func (n *node) gives(key string) bool {
	child := n.get(key)
	return child != nil && !child.null()
}

// path names the node in a message. A list's items go by their line alone.
func (n *node) path() string {
	var keys []string
	for ; n != nil; n = n.parent {
		if n.key != "" {
			keys = append(keys, showKey(n.key))
		}
	}
	slices.Reverse(keys)
	return strings.Join(keys, ".")
}

func (n *node) fail(message string) { n.doc.fail(n.line, n.path(), message) }

func (n *node) failf(format string, args ...any) { n.fail(fmt.Sprintf(format, args...)) }

// expand copies y. depth counts aliases too, so that a cycle ends.
func (d *document) expand(y *yaml.Node, parent *node, key string, depth int) *node {
	n := &node{doc: d, parent: parent, key: key, line: y.Line, kind: y.Kind}
	d.expanded += nodeSize + len(key) + len(y.Value)
	switch {
	case d.expanded > maxExpanded:
		d.fail(0, "", fmt.Sprintf("with its aliases written out, the file takes more than %d MiB, the limit", maxExpanded>>20))
	case depth > maxDepth:
		d.fail(y.Line, "", tooDeep)
	case y.Style&yaml.TaggedStyle != 0 && y.ShortTag() != "!!str":
		n.fail(noTags)
	case y.Kind == yaml.AliasNode:
		return d.expand(y.Alias, parent, key, depth+1)
	case y.Kind == yaml.MappingNode:
		d.expandMapping(y, n, depth+1)
	case y.Kind == yaml.SequenceNode:
		for _, item := range y.Content {
			n.children = append(n.children, d.expand(item, n, "", depth+1))
			if d.expanded > maxExpanded {
				break
			}
		}
	case len(y.Value) > maxValue:
		n.failf("the value is longer than %d KiB, the limit", maxValue>>10)
	case d.garbled && strings.ContainsRune(y.Value, utf8.RuneError):
		n.fail("the text is in an unknown code page: save the file as UTF-8")
	default:
		n.text, n.isNull = y.Value, y.ShortTag() == "!!null"
	}
	return n
}

// expandMapping lets a mapping's own keys win over those that << brings in,
// and earlier of those over later.
func (d *document) expandMapping(y *yaml.Node, n *node, depth int) {
	lines := map[string]int{}
	var merged []*node
	for pair := range slices.Chunk(y.Content, 2) {
		key := d.expand(pair[0], n, "", depth)
		value := d.expand(pair[1], n, key.text, depth)
		switch first, repeated := lines[key.text]; {
		case d.expanded > maxExpanded:
			return
		case len(d.faults) > 0 && key.text == "":
		case key.text == "":
			key.fail("a key must be plain text")
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, mergedBy(value)...)
		case value.blank() && y.Style&yaml.FlowStyle != 0:
			// The key is not shown: it may be the rest of a secret, cut at a comma.
			key.fail("an entry in {…} has no value: put a space after each colon, and quotes round text that holds a comma")
		case repeated:
			key.failf("%s is set twice: it is also on line %d", showName(key.text), first)
		default:
			lines[key.text] = key.line
			value.line = key.line
			n.children = append(n.children, value)
		}
	}
	for _, value := range merged {
		if _, own := lines[value.key]; !own {
			lines[value.key], value.parent = value.line, n
			n.children = append(n.children, value)
		}
	}
}

// mergedBy returns the entries that the value of a << brings in.
func mergedBy(value *node) []*node {
	var entries []*node
	for _, m := range value.items() {
		if m.kind != yaml.MappingNode {
			m.fail("want an alias of a mapping, such as *common, or a list of them")
			return nil
		}
		entries = append(entries, m.children...)
	}
	return entries
}
