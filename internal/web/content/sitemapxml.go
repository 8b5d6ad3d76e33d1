package content

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

// A dialect is one XML form of a sitemap.
type dialect struct {
	// path leads from the root to the elements that hold a URL. An extension's
	// element of the same name, such as an image's loc, is elsewhere.
	path        []string
	index, feed bool
}

var dialects = map[string]dialect{
	"urlset":       {path: []string{"urlset", "url", "loc"}},
	"sitemapindex": {path: []string{"sitemapindex", "sitemap", "loc"}, index: true},
	"rss":          {path: []string{"rss", "channel", "item", "link"}, feed: true},
	"feed":         {path: []string{"feed", "entry", "link"}, feed: true},
}

// readXMLSitemap reads generously, since a bare & in a URL is common, and in
// bounded memory: it holds one token at a time and no stack of elements.
func readXMLSitemap(r io.Reader, feeds bool) (sitemap, error) {
	tokens := newTokenizer(r)
	root, entities, err := tokens.root()
	form, known := dialects[root.Local]
	switch {
	case err != nil || !known || form.feed && !feeds:
		return sitemap{}, errNoSitemap
	case entities:
		return sitemap{}, errEntities
	}

	s := sitemap{index: form.index}
	var ref []byte
	// Of the depth elements that are open, the first onPath are those of form.path.
	for depth, onPath := 1, 1; depth > 0; {
		token, err := tokens.next()
		if err != nil {
			return s, err
		}
		inside := depth == onPath && onPath == len(form.path)
		switch t := token.(type) {
		case xml.StartElement:
			if depth == onPath && !inside && t.Name == (xml.Name{Space: root.Space, Local: form.path[depth]}) {
				onPath++
				ref = append(ref[:0], alternate(t)...)
			}
			depth++
		case xml.CharData:
			if inside {
				ref = append(ref, t...)
			}
		case xml.EndElement:
			if inside && len(bytes.TrimSpace(ref)) > 0 {
				if err := s.add(string(ref)); err != nil {
					return s, err
				}
			}
			depth--
			onPath = min(onPath, depth)
		}
	}
	return s, nil
}

// alternate returns the href of an Atom link to the entry's own page, or "".
func alternate(link xml.StartElement) string {
	href := slices.IndexFunc(link.Attr, func(a xml.Attr) bool { return a.Name.Local == "href" })
	other := slices.ContainsFunc(link.Attr, func(a xml.Attr) bool { return a.Name.Local == "rel" && a.Value != "alternate" })
	if href < 0 || other {
		return ""
	}
	return link.Attr[href].Value
}

// A tokenizer reads XML tokens of bounded size, and expands no declared entity.
type tokenizer struct {
	decoder *xml.Decoder
	budget  *boundedReader
}

func newTokenizer(r io.Reader) tokenizer {
	budget := &boundedReader{Reader: r, past: errLongItem}
	decoder := xml.NewDecoder(budget)
	decoder.Strict = false
	converted := false
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		// Text that could be read this far is no longer UTF-16, and is converted only once.
		named, name := charset.Lookup(label)
		if named == nil || converted || strings.HasPrefix(name, "utf-") {
			return r, nil
		}
		converted = true
		return named.NewDecoder().Reader(r), nil
	}
	return tokenizer{decoder, budget}
}

// next returns a token. The input may not end, since the root is not yet closed.
func (t tokenizer) next() (xml.Token, error) {
	t.budget.left = maxSitemapItem
	token, err := t.decoder.RawToken()
	if errors.Is(err, io.EOF) {
		return nil, io.ErrUnexpectedEOF
	}
	return token, err
}

// root reads up to the root element, and reports whether entities are declared before it.
func (t tokenizer) root() (name xml.Name, entities bool, err error) {
	const longestProlog = 1000 // tokens
	for range longestProlog {
		token, err := t.next()
		if err != nil {
			return xml.Name{}, false, err
		}
		switch token := token.(type) {
		case xml.Directive:
			entities = entities || bytes.Contains(token, []byte("ENTITY"))
		case xml.StartElement:
			return token.Name, entities, nil
		}
	}
	return xml.Name{}, false, errNoSitemap
}
