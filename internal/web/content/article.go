package content

import (
	"slices"
	"strings"
	"sync"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// An article is a page's main text, as Firefox's reader view finds it.
type article struct {
	// body is a copy of part of the page, or nil if no article was found.
	body *html.Node
	// headline is the page's h1, if that was taken out of the body for repeating the title.
	headline *html.Node
}

func (d *document) article() article {
	return d.main.get(func() article {
		if !d.isHTML() {
			return article{}
		}
		parser := readability.NewParser()
		parser.KeepClasses = true // they name the language of a code block
		found, err := parser.ParseDocument(d.root(), d.publicBase())
		if err != nil || found.Node == nil {
			return article{}
		}
		return article{found.Node, lostHeadline(d.root(), found)}
	})
}

func lostHeadline(root *html.Node, found readability.Article) *html.Node {
	isTitle := func(n *html.Node) bool {
		if n.DataAtom != atom.H1 && n.DataAtom != atom.H2 {
			return false
		}
		text := strings.Trim(textOf(n), " ¶#")
		return text != "" && strings.HasPrefix(found.Title(), text)
	}
	if findNode(found.Node, isTitle) != nil {
		return nil
	}
	return findNode(root, func(n *html.Node) bool { return n.DataAtom == atom.H1 && isTitle(n) })
}

var markdownConverter = sync.OnceValue(func() *converter.Converter {
	return converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	))
})

// markdown returns the value as CommonMark with GitHub's tables. Its links and images are absolute.
func (c conversion) markdown() (string, error) {
	element, err := c.tree()
	if err != nil {
		return "", err
	}
	parts := []*html.Node{element}
	switch a := c.page.main.value; {
	case element.Type == html.DocumentNode:
		parts = slices.Collect(element.ChildNodes())
	case element == a.body && a.headline != nil:
		parts = []*html.Node{a.headline, element}
	}
	root := emptyTree() // the converter changes the tree that it is given
	for _, part := range parts {
		root.AppendChild(c.copyWithAbsoluteLinks(part))
	}
	text, err := markdownConverter().ConvertNode(root)
	return string(text), err
}

func (c conversion) copyWithAbsoluteLinks(n *html.Node) *html.Node {
	copied := &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Attr: slices.Clone(n.Attr)}
	for i, a := range n.Attr {
		if (a.Key == "href" || a.Key == "src") && a.Val != "" {
			copied.Attr[i].Val, _ = c.page.absolute(a.Val) // a link to a script leads nowhere
		}
	}
	for child := range n.ChildNodes() {
		if !isPermalink(child) {
			copied.AppendChild(c.copyWithAbsoluteLinks(child))
		}
	}
	return copied
}

// isPermalink finds the mark that documentation puts beside each heading, and shows only on hover.
func isPermalink(n *html.Node) bool {
	return n.DataAtom == atom.A && strings.HasPrefix(attr(n, "href"), "#") && slices.Contains([]string{"¶", "#", "§"}, textOf(n))
}
