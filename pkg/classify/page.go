package classify

import (
	"bytes"
	"cmp"
	"html"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// Amounts of visible text, in bytes. Walls and error pages have little to say,
// which is what tells them from an article that looks like one.
const (
	tinyPage  = 400
	smallPage = 1200
	realPage  = 4 << 10 // a page that has said this much is read no further
)

const (
	maxScan    = 512 << 10 // of markup, for a page that never says enough
	maxHeading = 256       // a longer title or heading is no stock phrase
)

// A page is what one pass over an HTML body found.
type page struct {
	title, heading string // decoded, and only of a page with little prose
	text           int    // visible bytes
	prose          int    // those outside links, menus, headers and footers
	password       bool   // there is a password field
	marks          []*signature
}

// judgeHTML looks for a wall under any status, and for an error page under a 2xx.
func judgeHTML(r *Response, body []byte, l limits) (Verdict, bool) {
	success := r.Status/100 == 2
	toLogin := redirectedToLogin(r) &&
		(success || r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden)
	p := readPage(body, first(r.Header, "Content-Type"), toLogin)

	if v, ok := challengeInPage(&p, body); ok {
		return v, true
	}
	switch {
	case toLogin && p.password:
		return loginWall(r), true
	case success && p.notFound(r):
		return soft404(r, &p), true
	case success && p.text <= tinyPage, !success && p.text <= smallPage:
		return judgeText(r, p.label(), l)
	}
	return Verdict{}, false
}

// label returns what the page calls itself.
func (p *page) label() string { return cmp.Or(p.title, p.heading) }

// readPage reads as much of body as it takes to see that it is a real page, or
// all of it if whole is set.
func readPage(body []byte, contentType string, whole bool) page {
	var (
		p         page
		t         tag
		title     []byte
		heading   headingReader
		furniture int // how many such elements are open
	)
	for s := (scanner{body[:min(len(body), maxScan)]}); len(s.rest) > 0; {
		if p.text >= realPage && !whole {
			// A site's menus can outweigh any message, so a telling title has them read past.
			if p.prose > smallPage || titleEvidence(decodeText(title, body, contentType)) == 0 {
				break
			}
			whole = true
		}
		if text := s.next(&t); len(text) > 0 {
			visible := len(bytes.TrimSpace(text))
			p.text += visible
			if furniture == 0 {
				p.prose += visible
			}
			heading.add(text)
		}

		switch {
		case t.kind == h1Tag, t.kind == h2Tag:
			heading.meet(&t)
		case t.kind == furnitureTag && t.closing:
			furniture = max(furniture-1, 0)
		case t.kind == furnitureTag:
			furniture++
		case t.closing:
		case t.kind == titleTag && len(title) == 0:
			title = t.content
		case t.kind == inputTag:
			p.password = p.password || equalFold(t.attr("type"), "password")
		case len(t.attrs) > 0 || len(t.content) > 0:
			p.marks = appendMarks(p.marks, &t)
		}
	}
	if p.prose <= smallPage {
		p.title, p.heading = decodeText(title, body, contentType), decodeText(heading.text, body, contentType)
	}
	return p
}

// A headingReader gathers the text of the first h1 and, if that is a bare 404,
// of the heading that explains it.
type headingReader struct {
	text       []byte
	open, seen bool
}

func (h *headingReader) meet(t *tag) {
	first := t.kind == h1Tag && !h.seen
	h.open = !t.closing && (first || string(bytes.TrimSpace(h.text)) == "404")
	h.seen = h.seen || first
}

func (h *headingReader) add(text []byte) {
	if h.open && len(h.text) <= maxHeading {
		text = bytes.TrimSpace(text)
		h.text = append(append(h.text, ' '), text[:min(len(text), maxHeading+1)]...)
	}
}

// decodeText returns a title or heading as a reader sees it, or "" if it is long.
func decodeText(text, body []byte, contentType string) string {
	if len(text) > maxHeading {
		text = bytes.Join(bytes.Fields(text[:min(len(text), 8*maxHeading)]), []byte(" "))
		if len(text) > maxHeading {
			return ""
		}
	}
	if !utf8.Valid(text) {
		encoding, _, _ := charset.DetermineEncoding(body, contentType)
		if decoded, err := encoding.NewDecoder().Bytes(text); err == nil {
			text = decoded
		}
	}
	return strings.TrimSpace(html.UnescapeString(string(text)))
}
