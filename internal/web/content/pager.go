package content

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/heed/heed/internal/config"
)

// A pager is a page as it shows its place in a listing: its controls, and its signs of neighbours.
type pager struct{ *document }

// control returns the element that a locator picks, whether or not it has the attribute asked for.
func (p pager) control(l config.Locator) *html.Node {
	l.Attr = ""
	if !l.InMarkup() {
		return nil
	}
	return p.find(l, record{}).element
}

// has reports whether the page has the place that a locator points at, even if that holds null.
func (p pager) has(l config.Locator) bool {
	if path := jsonPath(l); path != "" {
		return lookup(p.json(), path).Exists()
	}
	return p.find(l, record{}).found
}

var disabledClass = regexp.MustCompile(`(?i)(^|\s)(\S*[-_])?(disabled|inactive|unavailable)(\s|$)`)

// isDisabled reports whether a pager's control is switched off: itself, its wrapper or what it wraps.
func isDisabled(control *html.Node) bool {
	marked := func(n *html.Node) bool {
		return n != nil && (hasAttr(n, "disabled") || attr(n, "aria-disabled") == "true" || disabledClass.MatchString(attr(n, "class")))
	}
	return marked(control) || marked(control.Parent) || marked(firstElement(control))
}

// The signs below are the usual ways in which a page shows that it has neighbours. They are never
// followed. They only tell a rule that does not fit from a listing of one page.
var (
	nextLabel   = regexp.MustCompile(`(?i)^(go to )?next( page)?[\s›»>→]*$`)
	nextKey     = regexp.MustCompile(`(?i)(^|\.)next[_-]?(page)?[_-]?(url|uri|link|href|cursor|token|offset)?$`)
	previousKey = regexp.MustCompile(`(?i)^prev(ious)?[_-]?(page)?[_-]?(url|uri|link|href|cursor|token|offset)?$`)
	pageKey     = regexp.MustCompile(`(?i)^(current[_-]?)?page([_-]?(no|num|number))?$`)
	pagesKey    = regexp.MustCompile(`(?i)^((total|num|nb|number[_-]?of)[_-]?)?pages$|^page[_-]?count$|^last[_-]?page$`)
	moreKey     = regexp.MustCompile(`(?i)^has[_-]?(more|next)([_-]?(pages?|results|items))?$`)
)

// signOfNext describes something on the page that leads to a next page, or returns "".
func (p pager) signOfNext() string {
	if linkInHeader(p.linkHeader(), "next", p.URL) != "" {
		return "a Link header with rel=next"
	}
	if p.isHTML() {
		if p.hasPagerLink(isNextLink) {
			return `a "next" link`
		}
		return ""
	}
	if flag, value := p.member(moreKey); flag != "" && !value.truthy() {
		return ""
	}
	if key, value := p.member(nextKey); value.truthy() {
		return "a value at " + quote(key)
	}
	return p.signOfLaterPages()
}

// signOfLaterPages describes a count of pages that is above the page's own number, or returns "".
func (p pager) signOfLaterPages() string {
	_, own := p.member(pageKey)
	key, all := p.member(pagesKey)
	number, err := strconv.Atoi(own.text)
	count, _ := strconv.Atoi(all.text)
	if err != nil || count <= max(number, 1) { // some count from 0
		return ""
	}
	return fmt.Sprintf("%d at %s", count, quote(key))
}

// signOfMore returns the path of a flag such as has_more that is true, or "".
func (p pager) signOfMore() string {
	if flag, value := p.member(moreKey); value.raw == "true" {
		return flag
	}
	return ""
}

// showsPrevious reports whether the page leads back to one before it.
func (p pager) showsPrevious() bool {
	_, value := p.member(previousKey)
	return value.truthy() || linkInHeader(p.linkHeader(), "prev", p.URL) != "" ||
		p.isHTML() && p.hasPagerLink(func(n *html.Node) bool { return hasToken(n, "rel", "prev") })
}

func isNextLink(n *html.Node) bool {
	if hasToken(n, "rel", "next") {
		return true
	}
	labelled := slices.ContainsFunc([]string{textOf(n), attr(n, "aria-label"), attr(n, "title")}, nextLabel.MatchString)
	return n.DataAtom == atom.A && (labelled || hasToken(n, "class", "next") || hasToken(n.Parent, "class", "next"))
}

// hasPagerLink reports whether the page has a working link of some kind to another page.
func (p pager) hasPagerLink(is func(*html.Node) bool) bool {
	works := func(n *html.Node) bool {
		return (n.DataAtom == atom.A || n.DataAtom == atom.Link) && is(n) && pagerReference(value{element: n}, p.policy.InBrowser()) != "" && !isDisabled(n)
	}
	return findNode(p.root(), works) != nil
}

func hasToken(n *html.Node, name, token string) bool {
	return slices.Contains(strings.Fields(strings.ToLower(attr(n, name))), token)
}

// member finds the first member of a JSON page whose key matches, outside every array.
func (p pager) member(key *regexp.Regexp) (path string, v value) {
	return firstMember(gjson.Parse(p.json()), key, arrayDepth)
}

func firstMember(object gjson.Result, key *regexp.Regexp, depth int) (path string, v value) {
	if !object.IsObject() || depth < 0 {
		return "", value{}
	}
	for name, member := range object.ForEach {
		if key.MatchString(name.Str) {
			return name.Str, jsonValue(member)
		}
		if path, v := firstMember(member, key, depth-1); path != "" {
			return name.Str + "." + path, v
		}
	}
	return "", value{}
}
