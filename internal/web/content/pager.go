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

// control returns the element that a locator picks, whether or not it has the attribute asked for.
func (d *document) control(l config.Locator) *html.Node {
	l.Attr = ""
	if !l.InMarkup() {
		return nil
	}
	return d.find(l, record{}).element
}

// has reports whether the page has the place that a locator points at, even if that holds null.
func (d *document) has(l config.Locator) bool {
	if path := jsonPath(l); path != "" {
		return lookup(d.json(), path).Exists()
	}
	return d.find(l, record{}).found
}

var disabledClass = regexp.MustCompile(`(?i)(^|\s)(\S*[-_])?(disabled|inactive|unavailable)(\s|$)`)

// isDisabled reports whether a pager's control is switched off: itself, its wrapper or what it wraps.
func isDisabled(control *html.Node) bool {
	marked := func(n *html.Node) bool {
		class, _ := attribute(n, "class")
		aria, _ := attribute(n, "aria-disabled")
		_, disabled := attribute(n, "disabled")
		return disabled || aria == "true" || disabledClass.MatchString(class)
	}
	if marked(control) || control.Parent != nil && marked(control.Parent) {
		return true
	}
	for child := range control.ChildNodes() {
		if child.Type == html.ElementNode {
			return marked(child)
		}
	}
	return false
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
func (d *document) signOfNext() string {
	if linkInHeader(d.linkHeader(), "next", d.URL) != "" {
		return "a Link header with rel=next"
	}
	if d.isHTML() {
		if d.hasPagerLink(isNextLink) {
			return `a "next" link`
		}
		return ""
	}
	if flag, value := d.member(moreKey); flag != "" && !value.truthy() {
		return ""
	}
	if key, value := d.member(nextKey); value.truthy() {
		return "a value at " + quote(key)
	}
	return d.signOfLaterPages()
}

// signOfLaterPages describes a count of pages that is above the page's own number, or returns "".
func (d *document) signOfLaterPages() string {
	_, own := d.member(pageKey)
	key, all := d.member(pagesKey)
	number, err := strconv.Atoi(own.text)
	count, _ := strconv.Atoi(all.text)
	if err != nil || count <= max(number, 1) { // some count from 0
		return ""
	}
	return fmt.Sprintf("%d at %s", count, quote(key))
}

// signOfMore returns the path of a flag such as has_more that is true, or "".
func (d *document) signOfMore() string {
	if flag, value := d.member(moreKey); value.raw == "true" {
		return flag
	}
	return ""
}

// showsPrevious reports whether the page leads back to one before it.
func (d *document) showsPrevious() bool {
	_, value := d.member(previousKey)
	return value.truthy() || linkInHeader(d.linkHeader(), "prev", d.URL) != "" ||
		d.isHTML() && d.hasPagerLink(func(n *html.Node) bool { return hasToken(n, "rel", "prev") })
}

func (d *document) linkHeader() string { return strings.Join(d.Header.Values("Link"), ", ") }

func isNextLink(n *html.Node) bool {
	if hasToken(n, "rel", "next") {
		return true
	}
	label, _ := attribute(n, "aria-label")
	title, _ := attribute(n, "title")
	labelled := slices.ContainsFunc([]string{textOf(n), label, title}, nextLabel.MatchString)
	return n.DataAtom == atom.A && (labelled || hasToken(n, "class", "next") || hasToken(n.Parent, "class", "next"))
}

// hasPagerLink reports whether the page has a working link of some kind to another page.
func (d *document) hasPagerLink(is func(*html.Node) bool) bool {
	for n := range d.root().Descendants() {
		if (n.DataAtom == atom.A || n.DataAtom == atom.Link) && is(n) && pagerReference(value{element: n}, d.policy.InBrowser()) != "" && !isDisabled(n) {
			return true
		}
	}
	return false
}

func hasToken(n *html.Node, attr, token string) bool {
	tokens, _ := attribute(n, attr)
	return slices.Contains(strings.Fields(strings.ToLower(tokens)), token)
}

// member finds the first member of a JSON page whose key matches, outside every array.
func (d *document) member(key *regexp.Regexp) (path string, v value) {
	var search func(object gjson.Result, prefix string, depth int)
	search = func(object gjson.Result, prefix string, depth int) {
		object.ForEach(func(name, member gjson.Result) bool {
			switch {
			case key.MatchString(name.Str):
				path, v = prefix+name.Str, jsonValue(member)
			case member.IsObject() && depth > 0:
				search(member, prefix+name.Str+".", depth-1)
			}
			return path == ""
		})
	}
	if root := gjson.Parse(d.json()); root.IsObject() {
		search(root, "", arrayDepth)
	}
	return path, v
}
