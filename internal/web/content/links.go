package content

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
)

// pageLinks returns the links of a page, less its next page.
func pageLinks(f *config.Follow, records recordSet, next *Link) ([]Link, *fault) {
	d := records.page
	if f == nil || f.JSON == "" && !d.isHTML() && !d.hasXMLLinks(f) {
		return nil, nil
	}
	found, carried := newLinkSet(f, d), newCarrier(f.Carry, records)
	if next != nil {
		found.seen[next.Task.URL] = true
	}
	base := d.URL
	if d.isHTML() {
		base = d.base()
	}
	take := func(ref string, element *html.Node, in record) {
		u, err := d.resolve(base, ref)
		if err != nil {
			found.skip(ref, journal.SkipNotWeb)
			return
		}
		if link := found.addPage(u, element); link != nil {
			link.Task.Meta = journal.JoinMeta(d.Task.Meta, carried.meta(in))
		}
	}
	takeElement := func(ref string, n *html.Node) { take(ref, n, carried.holder(n)) }
	switch {
	case f.JSON != "":
		eachJSONReference(f, records, func(ref string, in record) { take(ref, nil, in) })
	case d.hasXMLLinks(f):
		for n := range d.elements(f.CSS, record{}) {
			eachXMLReference(n, takeElement)
		}
	default:
		eachReference(d.root(), f.CSS, takeElement)
	}
	return found.links, carried.flaw
}

// resolve reads a reference of the page. In the browser, it keeps a route such as #/orders.
func (d *document) resolve(base *url.URL, ref string) (*url.URL, error) {
	u, err := weburl.Resolve(base, d.encodeQuery(ref))
	if err == nil && d.policy.InBrowser() {
		weburl.SetHashRoute(u, weburl.HashRoute(ref))
	}
	return u, err
}

// eachReference yields the references at or under each element that within
// matches, or under parent if within is nil. It visits each element once.
func eachReference(parent *html.Node, within *config.Selector, yield func(string, *html.Node)) {
	for n := range parent.ChildNodes() {
		if n.Type != html.ElementNode || n.DataAtom == atom.Template {
			continue
		}
		picked := within != nil && within.Match(n)
		if within != nil && !picked {
			eachReference(n, within, yield)
			continue
		}
		if ref := reference(n, picked); ref != "" {
			yield(ref, n)
		}
		eachReference(n, nil, yield)
	}
}

// reference returns where an element leads, or "" if it leads nowhere but to
// its own page. Anchors and frames lead somewhere; so does any element with an
// href or a src, if a selector picked it.
func reference(n *html.Node, picked bool) string {
	if !picked && n.DataAtom != atom.A && n.DataAtom != atom.Area && n.DataAtom != atom.Frame && n.DataAtom != atom.Iframe {
		return ""
	}
	ref, ok := attribute(n, "href")
	if !ok {
		ref, _ = attribute(n, "src")
	}
	if strings.HasPrefix(ref, "#") && weburl.HashRoute(ref) == "" {
		return ""
	}
	return ref
}

// base returns what an HTML page's references are relative to: its first base
// element with an href, or else the URL that answered.
func (d *document) base() *url.URL {
	if n := findNode(d.root(), func(n *html.Node) bool { return n.DataAtom == atom.Base && hasAttr(n, "href") }); n != nil {
		if u, err := weburl.Resolve(d.URL, attr(n, "href")); err == nil {
			return u
		}
	}
	return d.URL
}

// encodeQuery puts a reference's query in the page's own charset, as browsers
// do and as a site in that charset expects.
func (d *document) encodeQuery(ref string) string {
	path, query, _ := strings.Cut(ref, "?")
	if d.charset == nil || query == "" {
		return ref
	}
	var b strings.Builder
	encoder := d.charset.NewEncoder()
	for _, r := range query {
		if r < utf8.RuneSelf {
			b.WriteRune(r)
			continue
		}
		encoded, err := encoder.Bytes(utf8.AppendRune(nil, r))
		if err != nil {
			fmt.Fprintf(&b, "%%26%%23%d%%3B", r) // browsers send what the charset lacks as &#NUMBER;
			continue
		}
		for _, c := range encoded {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return path + "?" + b.String()
}

// A linkSet gathers the distinct links of one page.
type linkSet struct {
	rule  *config.Follow
	from  *document
	seen  map[string]bool
	links []Link
}

func newLinkSet(f *config.Follow, d *document) *linkSet {
	return &linkSet{rule: f, from: d, seen: map[string]bool{d.Task.URL: true, spell(d.URL): true}}
}

// spell gives a site's root one spelling, with its slash.
func spell(u *url.URL) string {
	rooted := *u
	rooted.Path = cmp.Or(u.Path, "/")
	return rooted.String()
}

// addPage adds a link to a page and returns it, unless it is a repeat or the rules leave it out. Its
// element may be nil.
func (s *linkSet) addPage(u *url.URL, element *html.Node) *Link {
	d := s.from
	switch {
	case !wanted(s.rule, u):
		s.skip(spell(u), journal.SkipRule)
	case isLoggedIn(d.policy, d.Task) && signsOut(u, element):
		s.withdraw(spell(u)) // the same link with only an icon may have come first
		s.skip(spell(u), journal.SkipLogout)
	case !s.seen[spell(u)]:
		s.add(u, journal.Trail{Depth: d.Trail.Depth + 1})
		return &s.links[len(s.links)-1]
	}
	return nil
}

func (s *linkSet) withdraw(address string) {
	if i := slices.IndexFunc(s.links, func(l Link) bool { return l.Task.URL == address }); i >= 0 {
		s.links = slices.Delete(s.links, i, i+1)
		delete(s.seen, address)
	}
}

func (s *linkSet) skip(ref, reason string) {
	if !s.seen[ref] {
		s.seen[ref] = true
		s.from.coverage.Skip(reason)
	}
}

func (s *linkSet) add(u *url.URL, trail journal.Trail) {
	if whole := spell(u); !s.seen[whole] {
		s.seen[whole] = true
		s.links = append(s.links, Link{s.from.linkTo(u), trail})
	}
}
