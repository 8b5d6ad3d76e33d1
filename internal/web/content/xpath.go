package content

import (
	"cmp"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html"

	"github.com/heed/heed/pkg/classify"
)

// evaluate yields what an XPath expression finds in a record, which stands for the root.
func (s search) evaluate() iter.Seq[value] {
	return func(yield func(value) bool) {
		var result any
		top := s.page.top(s.in)
		s.guardXPath(func() {
			result = xpath.MustCompile(s.XPath).Evaluate(&navigator{root: top, node: top, attr: -1, written: s.page.tree().written})
		})
		nodes, ok := result.(*xpath.NodeIterator)
		if !ok {
			yield(scalarValue(result))
			return
		}
		for {
			var at *navigator
			s.guardXPath(func() {
				if nodes.MoveNext() {
					at, _ = nodes.Current().(*navigator)
				}
			})
			switch {
			case at == nil:
				return
			case s.in.excepts(at.node), at.isBlank():
			case !yield(at.found(s.Attr)):
				return
			}
		}
	}
}

// guardXPath fails the page if the library panics, which is how it reports an argument of the wrong type.
func (s search) guardXPath(step func()) {
	defer func() {
		if cause := recover(); cause != nil {
			s.page.unreadable = failure(classify.Invalid, CodeMissingValue, "the XPath %s cannot be evaluated: %v", quote(s.XPath), cause)
		}
	}()
	step()
}

// scalarValue is the result of an expression such as count(//li) or normalize-space(//h1).
func scalarValue(result any) value {
	var raw string
	switch result := result.(type) {
	case string:
		return value{found: result != "", text: result}
	case bool:
		raw = strconv.FormatBool(result)
	case float64:
		if !math.IsNaN(result) && !math.IsInf(result, 0) {
			raw = strconv.FormatFloat(result, 'f', -1, 64)
		}
	}
	return value{found: raw != "", text: raw, raw: raw, forPrograms: true}
}

// A navigator is the library's cursor over a tree. Its own navigators are for
// HTML or for XML alone, and would have a body parsed twice.
type navigator struct {
	root, node *html.Node
	attr       int // the index of the attribute that it is at, or -1
	written    map[*string]string
}

// isBlank reports whether it is at the space between two tags.
func (n *navigator) isBlank() bool {
	return n.node.Type == html.TextNode && strings.TrimSpace(n.node.Data) == ""
}

func (n *navigator) found(attr string) value {
	switch {
	case n.attr >= 0:
		return elementValue(n.node, n.node.Attr[n.attr].Key)
	case n.node.Type == html.TextNode, n.node.Type == html.CommentNode:
		return value{found: true, text: strings.TrimSpace(n.node.Data)}
	}
	return elementValue(n.node, attr)
}

func (n *navigator) NodeType() xpath.NodeType {
	switch {
	case n.attr >= 0:
		return xpath.AttributeNode
	case n.node.Type == html.ElementNode:
		return xpath.ElementNode
	case n.node.Type == html.TextNode:
		return xpath.TextNode
	case n.node.Type == html.CommentNode:
		return xpath.CommentNode
	}
	return xpath.RootNode
}

func (n *navigator) name() (prefix, local string) {
	field := &n.node.Data
	if n.attr >= 0 {
		field = &n.node.Attr[n.attr].Key
	} else if n.node.Type != html.ElementNode {
		return "", ""
	}
	name := cmp.Or(n.written[field], *field)
	if prefix, local, ok := strings.Cut(name, ":"); ok {
		return prefix, local
	}
	return "", name
}

func (n *navigator) Prefix() string {
	prefix, _ := n.name()
	return prefix
}

func (n *navigator) LocalName() string {
	_, local := n.name()
	return local
}

func (n *navigator) Value() string {
	switch {
	case n.attr >= 0:
		return n.node.Attr[n.attr].Val
	case n.node.Type == html.TextNode, n.node.Type == html.CommentNode:
		return n.node.Data
	}
	return rawText(n.node)
}

func (n *navigator) Copy() xpath.NodeNavigator { return new(*n) }

func (n *navigator) MoveToRoot() { n.node, n.attr = n.root, -1 }

func (n *navigator) MoveToParent() bool {
	if n.attr >= 0 {
		n.attr = -1
		return true
	}
	return n.move(n.node.Parent)
}

func (n *navigator) MoveToNextAttribute() bool {
	if n.attr+1 >= len(n.node.Attr) {
		return false
	}
	n.attr++
	return true
}

func (n *navigator) MoveToChild() bool    { return n.move(n.node.FirstChild) }
func (n *navigator) MoveToNext() bool     { return n.move(n.node.NextSibling) }
func (n *navigator) MoveToPrevious() bool { return n.move(n.node.PrevSibling) }

func (n *navigator) MoveToFirst() bool {
	return n.node.PrevSibling != nil && n.move(n.node.Parent.FirstChild)
}

func (n *navigator) MoveTo(other xpath.NodeNavigator) bool {
	to, ok := other.(*navigator)
	if ok {
		*n = *to
	}
	return ok
}

func (n *navigator) move(to *html.Node) bool {
	if to == nil || n.attr >= 0 {
		return false
	}
	n.node = to
	return true
}
