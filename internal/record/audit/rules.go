package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
)

// Codes of the warnings about a rule that never took hold. Each counts the pages that it was tried on.
const (
	CodeFieldNeverFound    = "field_never_found"
	CodeFollowAddedNothing = "follow_added_nothing"
	CodeKindNeverMatched   = "kind_never_matched"
	CodeRuleNeverMatched   = "rule_never_matched"
)

// The rules that have advice of their own, as journal.Coverage.Tried takes them.
const (
	RuleRecords  = "expect.records"
	RuleFollow   = "follow"
	RuleLinks    = "follow.css or follow.json" // of one kind of page
	RuleSitemaps = "follow.sitemaps"
	RuleTotal    = "paginate.total"

	// KindPrefix and a kind's name are the rule that is that kind's match.
	KindPrefix = "pages."

	fieldPrefix = "extract."
	carryPrefix = "follow.carry."
)

// enoughPages is how many pages a rule must miss to be reported before its job has finished.
const enoughPages = 100

// A rule is one key of one source's config, or of the defaults.
type rule struct{ set, kind, key string }

// ruleAt returns the rule that a page tried under a key. What a page holds is judged for each kind
// apart, or a kind whose rule fits would hide one whose rule does not.
func ruleAt(c *journal.Coverage, key string) rule {
	r := rule{set: c.RuleSet, key: key}
	if key == RuleRecords || key == RuleLinks || key == RuleTotal || strings.HasPrefix(key, carryPrefix) {
		r.kind = c.Kind
	}
	return r
}

// A use is how a rule has fared so far.
type use struct {
	pages   int
	matched bool
	example string
}

func (a *Audit) tried(r rule, matched bool, e *journal.End) {
	if !matched && e.Task.Trail.Watermark.Sent { // asked only for what is newer, a sound rule may find nothing
		return
	}
	u := a.rules[r]
	if u == nil {
		u = &use{example: weburl.Redact(e.Task.URL)}
		a.rules[r] = u
	}
	u.pages++
	u.matched = u.matched || matched
}

// explanations complete a sentence that starts with the rule's name.
var explanations = map[string]struct{ code, text string }{
	RuleRecords: {text: "matched nothing on any page. Check its selector against a stored body; if scripts build the page, set browser.enabled"},
	RuleFollow: {CodeFollowAddedNothing, "added no page. links_skipped in summary.json says why: check css, include and exclude for `rule`, " +
		"and put the links' hosts in this source for `other_source`. If scripts make the links, set browser.enabled"},
	RuleLinks:    {CodeFollowAddedNothing, "gave no link on any page. Check it, and include and exclude, with heed try"},
	RuleSitemaps: {text: "found no sitemap: robots.txt names none, or is not read under robots: ignore. List the sitemap's own URL"},
	RuleTotal:    {text: "gave no number on any page, so no listing was checked against it. Check it against a stored body"},
}

func (r rule) warning(u *use) journal.Warning {
	known := explanations[r.key]
	if strings.HasPrefix(r.key, fieldPrefix) {
		known.code = CodeFieldNeverFound
		known.text = "is in no record. Check its selector or path against a stored body, and apply the fix with heed recheck"
	}
	if strings.HasPrefix(r.key, KindPrefix) {
		known.code = CodeKindNeverMatched
		known.text = "took no page that was fetched. Check its match, and the kinds before it, with heed check or heed try"
	}
	text := cmp.Or(known.text, "found nothing on any page. Check it against a stored body, or remove it")
	return journal.Warning{
		Code: cmp.Or(known.code, CodeRuleNeverMatched), Rule: r.key, Count: u.pages, URL: u.example,
		Reason: fmt.Sprintf("%s %s", r.name(), text),
	}
}

func (r rule) name() string {
	name := r.key
	if r.kind != "" {
		name += " of the kind " + r.kind
	}
	if r.set != "" {
		name += " of the source " + r.set
	}
	return name
}
