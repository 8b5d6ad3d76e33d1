package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Kind is one kind of page, such as a shop's listings or its products.
type Kind struct {
	Name string
	// Match is looked for in a task's URL. Without it, the kind takes every URL.
	Match *regexp.Regexp
	// Rules each replace the source's rule of that name. They have no Pages.
	Rules Rules
	// unsets are the keys of the source's rules that the kind sets to null.
	unsets []string
}

// ForPage returns the policy for a task's URL: under the rules of the first
// kind that takes it, with that Kind's name. It returns p itself if none does.
//
// A sitemap is of no kind, and is read by the first follow that asks for sitemaps.
func (p *Policy) ForPage(url string, sitemap bool) *Policy {
	for i := range p.Pages {
		switch k := &p.Pages[i]; {
		case sitemap && !p.readsSitemaps() && k.Rules.readsSitemaps():
			return p.With(&Rules{Follow: k.Rules.Follow})
		case !sitemap && (k.Match == nil || k.Match.MatchString(url)):
			return p.under(k)
		}
	}
	return p
}

// OwnKind returns the page's kind as it is written, with only the rules that are its own. It is zero
// for a page of no kind.
func (p *Policy) OwnKind() Kind {
	for _, k := range p.Pages {
		if k.Name == p.Kind {
			return k
		}
	}
	return Kind{}
}

// HasKinds reports whether the rules name kinds of page.
func (r *Rules) HasKinds() bool { return len(r.Pages) > 0 }

func (r *Rules) readsSitemaps() bool { return r.Follow != nil && r.Follow.Sitemaps }

func (p *Policy) under(k *Kind) *Policy {
	with := p.With(&k.Rules)
	with.Kind = k.Name
	for _, key := range keysToUnset() {
		if slices.Contains(k.unsets, key.name) {
			key.unset(&with.Rules)
		}
	}
	return with
}

var keysToUnset = sync.OnceValue(kindRuleKeys)

// Any reports whether the rules, or those of one of their kinds, pass a test.
func (r *Rules) Any(test func(*Rules) bool) bool {
	for i := range r.Pages {
		if test(&r.Pages[i].Rules) {
			return true
		}
	}
	return test(r)
}

// Follows reports whether links are followed from pages of any kind.
func (r *Rules) Follows() bool { return r.Any(func(r *Rules) bool { return r.Follow != nil }) }

// InBrowser reports whether pages under just these rules are loaded in Chromium.
func (r *Rules) InBrowser() bool { return r.Browser != nil && r.Browser.Enabled }

const maxKinds, maxKindName = 100, 64

// kindName must be safe in a file's name on every system.
var kindName = regexp.MustCompile(`^[\pL\pN_-]+$`)

func parseKindName(text string) (string, error) {
	if !kindName.MatchString(text) || len(text) > maxKindName {
		return "", errors.New("a kind's name is a word of letters, digits, - and _, of at most 64 bytes")
	}
	return text, nil
}

func pagesForm() form[[]Kind] {
	rules := kindRuleKeys()
	kinds := list(object[Kind]{
		keys: append([]key[Kind]{
			field("name", scalar(anyText(), parseKindName), func(k *Kind) *string { return &k.Name },
				"The kind's name, for its results, its records and its table."),
			field("match", pattern(), func(k *Kind) **regexp.Regexp { return &k.Match },
				"A regular expression to look for in the task's URL. Without it, the kind takes every URL."),
		}, embed(rules, func(k *Kind) *Rules { return &k.Rules })...),
		needs: [][]string{{"name"}},
		check: func(n *node, k *Kind) {
			k.unsets = slices.DeleteFunc(names(rules), func(name string) bool { return n.get(name) == nil || n.gives(name) })
		},
		elsewhere: func(name string) string {
			if name == "hosts" || slices.Contains(names(policyKeys()), name) {
				return "it is the same for every kind of page, and belongs beside pages"
			}
			return ""
		},
	}.form())
	return form[[]Kind]{schema: kinds.schema, read: func(n *node, into *[]Kind) {
		if len(n.items()) > maxKinds {
			n.failf("there are %d kinds, and the limit is %d", len(n.items()), maxKinds)
			return
		}
		faults := n.doc.failures
		kinds.read(n, into)
		if n.doc.failures == faults {
			checkKinds(n.items(), *into)
		}
	}}
}

// checkKinds refuses a kind that could never apply, or whose table would have another's name.
func checkKinds(items []*node, kinds []Kind) {
	for i, k := range kinds {
		switch sameName := func(other Kind) bool { return strings.EqualFold(other.Name, k.Name) }; {
		case slices.ContainsFunc(kinds[:i], sameName):
			items[i].failf("there is already a kind named %s", k.Name)
		case i > 0 && kinds[i-1].Match == nil:
			items[i].failf("no URL would reach the kind %s: %s before it has no match, and takes them all", k.Name, kinds[i-1].Name)
		}
	}
}

// kindNode returns where the ith kind of a level is written, or the level itself if it inherits its kinds.
func kindNode(level *node, i int) *node {
	if level.gives("pages") {
		return level.get("pages").items()[i]
	}
	return level
}
