package content

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/heed/heed/internal/config"
)

// hasXMLLinks reports whether follow.css is to be read in the page as XML: in a feed, and in other XML
// that the user has listed or named by a kind. A file that a crawl only passes, such as an SVG image, is not parsed.
func (d *document) hasXMLLinks(f *config.Follow) bool {
	if f.CSS == nil {
		return false
	}
	root := rootName(string(d.Body[:min(len(d.Body), 1024)]))
	named := d.Trail.Depth == 0 || d.policy.OwnKind().Rules.Follow != nil
	return (root == "rss" || root == "feed" || named && isXMLType(d.mediaType())) && d.tree().xml
}

// eachXMLReference yields where an element of XML leads: its own reference or, if it has none, those
// of the link elements in it, as a feed's item has.
func eachXMLReference(n *html.Node, yield func(string, *html.Node)) {
	if ref := xmlReference(n); ref != "" {
		yield(ref, n)
		return
	}
	for child := range n.ChildNodes() {
		if child.Type != html.ElementNode || child.Data != "link" {
			continue
		}
		if ref, rel := xmlReference(child), attr(child, "rel"); ref != "" && (rel == "" || rel == "alternate") {
			yield(ref, child)
		}
	}
}

// xmlReference returns an element's href, src or url, or else its text if it holds nothing else.
func xmlReference(n *html.Node) string {
	if ref := attr(n, "href", "src", "url"); ref != "" || firstElement(n) != nil {
		return ref
	}
	return strings.TrimSpace(rawText(n))
}
