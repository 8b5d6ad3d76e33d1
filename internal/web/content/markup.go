package content

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// firstTag finds the name of the first element, past any declarations and comments.
var firstTag = regexp.MustCompile(`^(?:\s|<\?[^>]*>|<!--(?s:.*?)-->|<!\pL[^>\[]*(?:\[(?s:.*?)\]\s*)?>)*<([\pL_][^\s/>]*)`)

// rootName returns the name of the element that text starts with, in lower case, or "".
func rootName(text string) string {
	const reach = 16 << 10
	if match := firstTag.FindStringSubmatch(text[:min(len(text), reach)]); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

func isXMLType(mediaType string) bool {
	return strings.HasSuffix(mediaType, "/xml") || strings.HasSuffix(mediaType, "+xml")
}

// parseMarkup parses a body as what it is. With scripts, noscript is inert.
func parseMarkup(text, mediaType string, scripts bool) (tree, error) {
	root := rootName(text)
	// Feeds are often served under a server's default type, and HTML may start with a declaration.
	declared := strings.HasPrefix(strings.TrimSpace(text), "<?xml") && (mediaType != "text/html" || atom.Lookup([]byte(root)) == 0)
	if root != "" && (isXMLType(mediaType) || declared || root == "rss" || root == "feed") {
		t, err := parseXML(text)
		switch {
		case t.xml && (err == nil || mediaType != "application/xhtml+xml"):
			return t, err
		case err == nil && findNode(t.root, isOpenVoid) == nil:
			emptyInert(t.root, scripts)
			return t, nil
		}
		// It is HTML, whatever its label.
	}
	n, err := parseHTML(text, root, scripts)
	return tree{root: n}, err
}

// isOpenVoid shows that XHTML is really HTML, in which a tag such as <br> is never closed.
func isOpenVoid(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Br, atom.Hr, atom.Img, atom.Input, atom.Link, atom.Meta:
		return n.FirstChild != nil
	}
	return false
}

// parseHTML parses a page, or a fragment whose first element is root.
func parseHTML(text, root string, scripts bool) (*html.Node, error) {
	switch root {
	case "tr", "td", "th", "thead", "tbody", "tfoot", "caption", "colgroup", "col":
		text = "<table>" + text // it was written for a table, and outside one these tags are dropped
	}
	n, err := html.ParseWithOptions(strings.NewReader(text), html.ParseOptionEnableScripting(scripts))
	if err != nil {
		return nil, err
	}
	emptyInert(n, scripts)
	return n, nil
}

// emptyInert takes out the elements that a browser neither shows nor matches. A template keeps its
// text, for a rule that names the template itself: sites keep JSON there.
func emptyInert(parent *html.Node, scripts bool) {
	for n := range parent.ChildNodes() {
		switch {
		case n.DataAtom == atom.Template && hasAttr(n, "shadowrootmode"):
			n.DataAtom = 0 // it is shown, as its parent's content
			emptyInert(n, scripts)
		case n.DataAtom == atom.Template:
			text := textOf(n)
			n.FirstChild, n.LastChild = nil, nil
			n.AppendChild(&html.Node{Type: html.TextNode, Data: text})
		case n.DataAtom == atom.Noscript && scripts:
			n.FirstChild, n.LastChild = nil, nil
		default:
			emptyInert(n, scripts)
		}
	}
}
