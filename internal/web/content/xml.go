package content

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxNesting is how deep elements may be nested. It is the HTML parser's own limit.
const maxNesting = 512

// A tree is a parsed body. XML gets the same nodes as HTML, so that one set of
// selectors, links and conversions serves both.
type tree struct {
	root *html.Node
	// xml is set for XML other than XHTML, whose elements mean nothing to a browser.
	xml bool
	// written has the original of each name that was put in lower case, by the
	// field that holds it. CSS selectors need lower case, and XPath the original.
	written map[*string]string
}

// parseXML reads XML as feed readers do: it takes HTML's entities, a bare &,
// control characters and an end tag that is missing inside the root.
func parseXML(text string) (tree, error) {
	// The decoder would refuse a declaration that names XML 1.1, or the charset that the text was in.
	if rest, declared := strings.CutPrefix(strings.TrimSpace(text), "<?xml"); declared {
		text = "<?skipped" + rest
	}
	text = controlReference.ReplaceAllString(strings.Map(dropControl, text), "")
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict, decoder.Entity = false, xml.HTMLEntity

	t := tree{root: emptyTree(), xml: true, written: map[*string]string{}}
	open := []*html.Node{t.root}
	for len(open) <= maxNesting {
		token, err := decoder.RawToken()
		switch {
		case err != nil && len(open) == 1 && t.root.FirstChild != nil:
			return t, nil // whatever follows the root is not part of it
		case errors.Is(err, io.EOF):
			return t, errors.New("the XML breaks off before its end")
		case err != nil:
			return t, err
		}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			n := t.element(token)
			parent.AppendChild(n)
			open = append(open, n)
		case xml.EndElement:
			open = closeElement(open, strings.ToLower(qualified(token.Name)))
		case xml.CharData:
			if parent != t.root {
				parent.AppendChild(&html.Node{Type: html.TextNode, Data: string(token)})
			}
		}
	}
	return t, fmt.Errorf("elements are nested more than %d deep", maxNesting)
}

// controlReference matches a character that XML forbids, written by its number.
var controlReference = regexp.MustCompile(`&#(?i:0*([0-8]|1[124-9]|2\d|3[01])|x0*([0-8bcef]|1[\da-f]));`)

func dropControl(r rune) rune {
	if r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF {
		return -1
	}
	return r
}

// closeElement closes the innermost open element of that name, and those inside it.
func closeElement(open []*html.Node, name string) []*html.Node {
	for i, n := range slices.Backward(open) {
		if n.Data == name {
			return open[:i]
		}
	}
	return open
}

func (t *tree) element(start xml.StartElement) *html.Node {
	n := &html.Node{Type: html.ElementNode, Attr: make([]html.Attribute, len(start.Attr))}
	t.setName(&n.Data, start.Name)
	for i, a := range start.Attr {
		t.setName(&n.Attr[i].Key, a.Name)
		n.Attr[i].Val = a.Value
	}
	if t.root.FirstChild == nil {
		t.xml = n.Data != "html"
	}
	if !t.xml {
		n.DataAtom = atom.Lookup([]byte(n.Data))
	}
	return n
}

func (t *tree) setName(field *string, name xml.Name) {
	written := qualified(name)
	*field = strings.ToLower(written)
	if *field != written {
		t.written[field] = written
	}
}

// qualified returns a name with its prefix, as in dc:creator.
func qualified(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}
