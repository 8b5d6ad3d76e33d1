package content

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
)

// A doubt is why a page that offers no way on may not be its listing's last. A nil one is none.
type doubt struct {
	rule   string // the config key to look at
	reason string
}

func doubtAbout(rule, format string, args ...any) *doubt {
	return &doubt{rule, fmt.Sprintf(format, args...)}
}

// CycleWarning is the warning of a page whose listing ends as EndCycle.
func CycleWarning() journal.Warning {
	return journal.Warning{
		Code: CodeListingCycle, Rule: "paginate", Count: 1,
		Reason: "a listing's next page is one that it has had already, so its end was never seen. " +
			"Check that the rule picks the next page and not the previous or the first, or set paginate.total",
	}
}

// end names the end of a listing that goes no further. A total settles it; otherwise it is the
// last page unless there is a doubt.
func (l *listing) end(why *doubt) step {
	if l.soFar.Gap {
		why = doubtAbout("paginate.page", "a page had fewer records than paginate.page.step, and more came after it, so rows were passed over. "+
			"Use paginate.offset, which advances by the records that a page has")
	}
	switch {
	case l.soFar.Records < l.soFar.Total && !l.soFar.Midway:
		l.page.warn(CodeListingShort, audit.RuleTotal, 1, "a listing ended after %d of the %d records that paginate.total gives. "+
			"If the site caps its results, list several narrower queries; otherwise check how paginate reaches the next page", l.soFar.Records, l.soFar.Total)
		return step{end: EndShort}
	case why != nil && !l.hasTotal():
		l.page.warn(CodeListingDoubtful, why.rule, 1, "a listing may go on: %s", why.reason)
		return step{end: EndDoubtful}
	case l.isOrdinaryPage():
		return step{}
	}
	return step{end: EndLastPage}
}

// isOrdinaryPage reports whether a link led to the page, and its kind does not say that it is a
// listing. If such a page has no next page, it is not a listing of one.
func (l *listing) isOrdinaryPage() bool {
	d := l.page
	return d.Trail.Page == 0 && d.Trail.Depth > 0 && !isKindOfListing(d.policy.OwnKind())
}

// isKindOfListing reports whether a kind has its own paginate, and takes only pages that it is meant for.
func isKindOfListing(k config.Kind) bool {
	expect := k.Rules.Expect
	needsRecords := expect != nil && expect.Records != nil && expect.Records.Min > 0
	return k.Rules.Paginate != nil && (k.Match != nil || needsRecords)
}

// doubtStrayPage ends a listing whose next page has fallen under rules with no paginate.
func (f *Findings) doubtStrayPage(kind string) {
	under := "no kind"
	if kind != "" {
		under = "the kind " + kind
	}
	f.ListingEnd = EndDoubtful
	f.Coverage.Warn(journal.Warning{
		Code: CodeListingDoubtful, Rule: "paginate.pages", Count: 1,
		Reason: fmt.Sprintf("a listing may go on: its next page is of %s, so it was not read as part of the listing. "+
			"Widen the match of the listing's kind, so that it takes the later pages too", under),
	})
}

// doubtAboutMissingNext weighs a page that gives no next link or cursor.
func (l *listing) doubtAboutMissingNext() *doubt {
	d, way, key := l.page, nextLocator(l.rule), pagingKey(l.rule)
	control := d.control(way)
	switch {
	case control != nil && isDisabled(control):
		return nil
	case control != nil && d.tree().xml && control.FirstChild == nil: // XML's way to write null
		return nil
	case control != nil && l.rule.Next != nil:
		return doubtAbout(key, "%s is on the page and is not marked as disabled, but holds no link. If a script loads the next page, "+
			"paginate the API that it calls, or use paginate.page; if this is how the last page looks, narrow the selector to a real link", describe(way))
	case way.Header == "Link" && hasBrokenNext(d.find(way, record{}).text):
		return doubtAbout(key, "its Link header names a next page in a form that cannot be read. Use paginate.page or paginate.cursor")
	}
	return l.doubtAboutAbsence(key, way)
}

// doubtAboutWhile weighs a page whose `while` is not true.
func (l *listing) doubtAboutWhile() *doubt {
	const key = "paginate.while"
	d, while := l.page, *l.rule.While
	if d.has(while) {
		return nil
	}
	if d.Trail.Page == 0 && jsonPath(while) != "" && l.rule.Page == nil && l.rule.Offset == nil {
		if next, _ := l.nextTask(); next != nil {
			return doubtAbout(key, "the page names a next one, but has nothing at %s. Check paginate.while", describe(while))
		}
	}
	return l.doubtAboutAbsence(key, while)
}

// doubtAboutAbsence weighs a page on which a locator finds no value. That is how a last page looks,
// unless the rule could not have read the page, or the page shows in another way that there is more.
func (l *listing) doubtAboutAbsence(key string, at config.Locator) *doubt {
	d := l.page
	// On a later page the rule is known to fit, since it led here.
	unproven := d.Trail.Page == 0 && !d.has(at)
	switch {
	case l.isOrdinaryPage():
		if unproven && !l.records.empty() && d.signOfNext() != "" {
			d.coverage.Tried(key, false)
		}
		return nil
	case d.Status == http.StatusNoContent:
		return nil
	case jsonPath(at) != "" && d.json() == "", at.InMarkup() && (d.json() != "" || !strings.Contains(d.text(), "<")):
		return doubtAbout(key, "%s cannot be read in %s. Look at the stored body, and check %s", describe(at), d.summary(), key)
	case unproven && d.signOfNext() != "":
		return doubtAbout(key, "there is nothing at %s, but the page has %s. Check %s", describe(at), d.signOfNext(), key)
	}
	return l.doubtAboutWhatItSays(key)
}

// doubtAboutStandingStill weighs a page whose next page is itself.
func (l *listing) doubtAboutStandingStill() *doubt {
	if l.page.Trail.Page > 0 || l.records.empty() || l.isOrdinaryPage() {
		return nil
	}
	return doubtAbout("paginate.next", "%s leads to the page itself. If a script loads the next page, paginate the API that it calls, "+
		"or use paginate.page", describe(nextLocator(l.rule)))
}

// doubtAboutRunningOut weighs a guessed page that has too few records to go on from.
func (l *listing) doubtAboutRunningOut() *doubt {
	d, key := l.page, pagingKey(l.rule)
	switch {
	case l.isOrdinaryPage():
		return nil
	case l.records.displaced() && !saysPastTheEnd(d.notice()):
		return doubtAbout(key, "page %d is %s, with nothing at expect.records. Look at the stored body; if that is how this API ends, set paginate.total",
			d.Trail.Page+1, d.summary())
	}
	return l.doubtAboutWhatItSays(key)
}

func (l *listing) doubtAboutWhatItSays(key string) *doubt {
	d := l.page
	if flag := d.signOfMore(); flag != "" {
		return doubtAbout(key, "the page gives no way on, but its %s is true. Check %s; if the site caps its results, list several narrower queries", quote(flag), key)
	}
	if !l.records.empty() {
		return nil
	}
	if words := troubleWords.FindString(d.notice()) + capWords.FindString(d.notice()); words != "" {
		return doubtAbout(key, "page %d has no records, and says %s. Look at the stored body; if the site caps its results, list several narrower queries",
			d.Trail.Page+1, quote(words))
	}
	return nil
}

// What a short page may say of itself.
var (
	pastTheEndWords = regexp.MustCompile(`(?i)invalid[ _]page([ _]number|[".]|$)|no such page|no more (results|pages|items|records|data)|` +
		`(page|offset)[ _\w]{0,30}(out[ _]of[ _](range|bounds)|does not exist|not[ _]found)|larger than the number of pages|` +
		`(past|beyond|after) the (last page|end)|range not satisfiable|contains no results`)
	capWords = regexp.MustCompile(`(?i)results?[ _]window|only the first \d|(limited|capped) (to|at) (the first )?\d|` +
		`(must|should) be (less than|at most|below|<)|(cannot|can't|may not|must not) (exceed|be (greater|more|larger))|` +
		`max(imum)?[ _](allowed|offset|results|depth)|too (deep|large)|(pagination|paging|offset|results?)[ _]limit`)
	troubleWords = regexp.MustCompile(`(?i)session (has )?(expired|timed out)|(down for|under|undergoing|scheduled) maintenance|` +
		`try again later|something went wrong|start a new search`)
)

// saysPastTheEnd reports whether a notice says that there is no such page. A cap on how deep the
// results go is no end: there is more behind it.
func saysPastTheEnd(notice string) bool {
	return pastTheEndWords.MatchString(notice) && !capWords.MatchString(notice)
}

// notice returns the text of a page that is short enough to be a message, and otherwise "".
func (p pager) notice() string {
	const longestBody, longestText = 256 << 10, 2000
	if p.Partial || len(p.Body) > longestBody {
		return ""
	}
	text := p.text()
	if p.isHTML() {
		text = p.visibleText()
	}
	if len(text) > longestText {
		return ""
	}
	return strings.TrimSpace(text)
}

// pastLastPage returns a fault if the page is missing because its number was only a guess, made
// from the page before. It also names the listing's end.
func pastLastPage(p *config.Paginate, d pager, v classify.Verdict) (end string, flaw *fault) {
	if p == nil || !guesses(p) || d.Trail.Page == 0 || d.Trail.Sitemap {
		return "", nil
	}
	var evidence string
	gone := v.Class == classify.Permanent && (d.Status == http.StatusNotFound || d.Status == http.StatusGone)
	switch {
	case v.Class == classify.OK && d.landedEarlier(counterOf(p)):
		evidence = "a redirect to an earlier page"
	case (gone || v.Code == classify.CodeSoft404 && !d.wasRedirected()) && !capWords.MatchString(d.notice()):
		evidence = fmt.Sprintf("not found (status %d)", d.Status)
	case (v.Class == classify.Permanent || v.Code == classify.CodeErrorBody) && saysPastTheEnd(d.notice()):
		evidence = fmt.Sprintf("status %d with a body that says there is no such page", d.Status)
	default:
		return "", nil
	}
	l := listing{rule: p, page: d, soFar: d.Trail.Harvest}
	return l.end(nil).end, failure(classify.Permanent, CodePastLastPage, "%s: %s, so the page before was the last", pagingKey(p), evidence)
}

// landedEarlier reports whether a redirect led to the listing's first page, or to a lower number.
func (p *Page) landedEarlier(c counter) bool {
	if !p.wasRedirected() || c.Param == "" {
		return false
	}
	landed := p.Task
	landed.URL = p.URL.String()
	if landed.ID() == p.Trail.Listing {
		return true
	}
	asked, _ := c.read(p.Task) // heed wrote it
	got, err := c.read(landed)
	return err == nil && got < asked && strings.TrimSuffix(p.URL.Path, "/") == strings.TrimSuffix(p.Asked.Path, "/")
}
