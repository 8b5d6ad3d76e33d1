package classify

import (
	"bytes"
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
	title, heading string // decoded; heading is the first h1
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

	if v, ok := challengeInPage(&p); ok {
		return v, true
	}
	switch {
	case toLogin && p.password:
		return loginWall(r), true
	case success && p.notFound(r):
		return soft404(r, &p), true
	case success && p.text <= tinyPage:
		return errorPage(r, p.label(), l)
	case !success && p.text <= smallPage:
		if c := (complaint{message: p.label()}); c.throttles() {
			return c.judge(r, l)
		}
	}
	return Verdict{}, false
}

// label returns what the page calls itself.
func (p *page) label() string {
	if p.title != "" {
		return p.title
	}
	return p.heading
}

// readPage reads as much of body as it takes to see that it is a real page, or
// all of it if whole is set.
func readPage(body []byte, contentType string, whole bool) page {
	var p page
	var heading []byte
	var inHeading, hadHeading bool
	furniture := 0 // how many such elements are open
	for s := (scanner{body[:min(len(body), maxScan)]}); len(s.rest) > 0 && (whole || p.text < realPage); {
		text, t := s.next()
		visible := len(bytes.TrimSpace(text))
		if p.text += visible; furniture == 0 {
			p.prose += visible
		}
		if inHeading && len(heading) <= maxHeading {
			heading = append(append(heading, ' '), text[:min(len(text), maxHeading+1)]...)
		}

		switch {
		case t.name == nil:
		case t.is("h1"):
			inHeading, hadHeading = !t.closing && !hadHeading, true
		case t.isFurniture() && t.closing:
			furniture = max(furniture-1, 0)
		case t.isFurniture():
			furniture++
		case t.closing:
		case t.is("title") && p.title == "":
			p.title = decodeText(t.content, body, contentType)
			// A site's menus can outweigh any message, so look past them.
			whole = whole || titleEvidence(p.title) > 0
		case t.is("input"):
			p.password = p.password || equalFold(t.attr("type"), "password")
		case len(t.attrs) > 0 || len(t.content) > 0:
			p.marks = appendMarks(p.marks, &t)
		}
	}
	if p.prose <= smallPage {
		p.heading = decodeText(heading, body, contentType)
	}
	return p
}

// isFurniture reports whether the element's text belongs to the site, not the page.
func (t *tag) isFurniture() bool {
	return t.is("a") || t.is("nav") || t.is("header") || t.is("footer") || t.is("aside") || t.is("select")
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
