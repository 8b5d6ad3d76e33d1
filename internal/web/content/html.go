package content

import (
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// attribute returns the value of an element's attribute, trimmed, and whether it has one.
func attribute(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if strings.EqualFold(a.Key, name) {
			return strings.TrimSpace(a.Val), true
		}
	}
	return "", false
}

// attr returns the first of some attributes that has a value, or "".
func attr(n *html.Node, names ...string) string {
	for _, name := range names {
		if text, _ := attribute(n, name); text != "" {
			return text
		}
	}
	return ""
}

func hasAttr(n *html.Node, name string) bool {
	_, has := attribute(n, name)
	return has
}

// findNode returns the first node under root that passes a test, or nil.
func findNode(root *html.Node, test cascadia.Selector) *html.Node { return cascadia.Query(root, test) }

// firstElement returns the first child that is an element, or nil.
func firstElement(parent *html.Node) *html.Node {
	for n := range parent.ChildNodes() {
		if n.Type == html.ElementNode {
			return n
		}
	}
	return nil
}

// textOf returns an element's text as a reader sees it: without the scripts
// and styles inside it, and with one space wherever there is a gap or a break.
// The text of a script itself, such as JSON-LD, is kept as written.
func textOf(n *html.Node) string {
	var b strings.Builder
	writeText(&b, n)
	if n.DataAtom == atom.Script {
		return strings.TrimSpace(b.String())
	}
	return strings.Join(strings.Fields(b.String()), " ")
}

func writeText(b *strings.Builder, parent *html.Node) {
	for n := range parent.ChildNodes() {
		if n.Type == html.TextNode {
			b.WriteString(n.Data)
			continue
		}
		switch n.DataAtom {
		case atom.Script, atom.Style, atom.Template, atom.Iframe, atom.Noembed, atom.Noframes:
		case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Br, atom.Caption, atom.Dd, atom.Div, atom.Dt,
			atom.Figcaption, atom.Footer, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hr,
			atom.Li, atom.Main, atom.Nav, atom.Option, atom.P, atom.Pre, atom.Section, atom.Td, atom.Th, atom.Title:
			b.WriteByte(' ')
			writeText(b, n)
			b.WriteByte(' ')
		default:
			writeText(b, n)
		}
	}
}

// rawText returns all the text at or under n, as it was written.
func rawText(n *html.Node) string {
	if n.Type == html.TextNode {
		return n.Data
	}
	var b strings.Builder
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode {
			b.WriteString(inner.Data)
		}
	}
	return b.String()
}

func emptyTree() *html.Node { return &html.Node{Type: html.DocumentNode} }
