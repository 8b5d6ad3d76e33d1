package content

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/record/audit"
)

// count adds this page to what its listing has yielded.
func (l *listing) count(digest string) {
	if l.page.Trail.Page == 0 {
		l.soFar.First = digest
		l.notePlaceOfFirstPage()
	}
	l.soFar.Records += len(l.records.all)
	if l.records.empty() {
		l.soFar.Empty++
	} else {
		l.soFar.Empty = 0
	}
	l.readTotal()
	l.watchStep()
}

// notePlaceOfFirstPage allows for a listing that was entered after its beginning.
func (l *listing) notePlaceOfFirstPage() {
	switch p := l.rule; {
	case p.Total == nil:
	case p.Offset != nil:
		offset, _ := counterOf(p).read(l.page.Task) // nextTask reports one that is no number
		l.soFar.Records = max(offset-p.Offset.Start, 0)
	case p.Page != nil:
		number, _ := counterOf(p).read(l.page.Task)
		l.soFar.Midway = number > p.Page.Start
	default:
		l.soFar.Midway = l.page.showsPrevious()
	}
}

// readTotal takes the latest total, since rows come and go while a listing is read. A page past the
// end often says 0, so it does not replace an earlier page's.
func (l *listing) readTotal() {
	if l.rule.Total == nil || l.records.empty() && (l.soFar.Total > 0 || l.isOrdinaryPage()) {
		return
	}
	total, found := largestNumber(l.page.find(*l.rule.Total, record{}).text)
	if found {
		l.soFar.Total = total
	}
	if found || !l.records.empty() {
		l.page.coverage.Tried(audit.RuleTotal, found)
	}
}

// hasTotal reports whether the listing has yielded all that paginate.total says there is.
func (l *listing) hasTotal() bool { return l.soFar.Total > 0 && l.soFar.Records >= l.soFar.Total }

// wholeNumber matches digits, which may be in groups of three: 1,234 or 1.234 or 1 234.
var wholeNumber = regexp.MustCompile(`\d{1,3}(?:[,.' \x{a0}\x{202f}]\d{3})+\b|\d+`)

// largestNumber finds the total in a text such as "Showing 1-20 of 1,234" or "items 0-24/319".
func largestNumber(text string) (largest int, found bool) {
	for _, written := range wholeNumber.FindAllString(text, 20) {
		digits := strings.Join(strings.FieldsFunc(written, func(r rune) bool { return r < '0' || r > '9' }), "")
		if n, err := strconv.Atoi(digits); err == nil {
			largest, found = max(largest, n), true
		}
	}
	return largest, found
}

// watchStep notices a fixed step that passes over rows: a page had fewer than the step, and yet
// there are more after it. That is what a server does that caps the size of its pages.
func (l *listing) watchStep() {
	if l.rule.Page == nil || l.rule.Page.Step == 1 {
		return
	}
	rows := len(l.records.all)
	if l.records.rule == nil {
		rows = longestArray(gjson.Parse(l.page.json()), arrayDepth)
	}
	if rows > 0 {
		l.soFar.Gap = l.soFar.Gap || l.soFar.Underfull
		l.soFar.Underfull = rows < l.rule.Page.Step
	}
}
