package content

import (
	"fmt"
	"strconv"

	"github.com/heed/heed/pkg/classify"
)

// Codes of the verdicts that a source's rules give.
const (
	CodeRule = "source_rule" // one of the source's classify rules matched

	CodeContentType   = "wrong_content_type"
	CodeSize          = "wrong_size"
	CodeFinalURL      = "wrong_final_url"
	CodeLocation      = "wrong_location"
	CodeMissingText   = "missing_text"
	CodeForbiddenText = "forbidden_text"
	CodeMissingValue  = "missing_value" // an element or a JSON path
	CodeFewRecords    = "too_few_records"
	CodeMissingField  = "missing_field"
	CodeUnparsable    = "unparsable_html"

	CodeRepeatedPage = "repeated_page" // it has the records of the page before
	CodeEmptyPage    = "empty_page"    // it has no records, and promises more
	CodeBrokenNext   = "broken_next"   // it promises more, with no usable way there

	// CodePastLastPage is a missing page whose number no page promised.
	// It is how such a listing ends, and no sign of trouble.
	CodePastLastPage = "past_last_page"

	CodeBadSitemap = "bad_sitemap"

	// CodeUnreadableValue is a warning: a value was there, but could not be read as its type.
	CodeUnreadableValue = "unreadable_value"
	// CodeRedirectExcluded is a link that redirects to where the crawl does not go. It is no sign of trouble.
	CodeRedirectExcluded = "redirect_excluded"
)

// Codes of the warnings that a page's links and listing raise.
const (
	CodeListingDoubtful   = "listing_doubtful"
	CodeListingShort      = "listing_short"
	CodeListingCycle      = "listing_cycle"
	CodeListingEndless    = "listing_endless"
	CodeSitemapPartlyRead = "sitemap_partly_read"
	CodeSitemapBadEntry   = "sitemap_bad_entry"
)

// A fault is what a rule found wrong with a page.
type fault struct {
	class        classify.Class
	scope        classify.Scope
	code, reason string
}

// failure is a fault that is blamed where its class usually is.
func failure(class classify.Class, code, format string, args ...any) *fault {
	return &fault{class, class.Scope(), code, fmt.Sprintf(format, args...)}
}

// breach is a fault that suggests the whole site has changed.
func breach(code, format string, args ...any) *fault {
	return &fault{classify.Invalid, classify.ScopeContract, code, fmt.Sprintf(format, args...)}
}

// overrule returns v with the fault, if there is one, as its cause. The wait
// and the quota that the server stated still stand.
func (f *fault) overrule(v classify.Verdict) classify.Verdict {
	if f != nil {
		v.Class, v.Scope, v.Code, v.Reason = f.class, f.scope, f.code, f.reason
	}
	return v
}

// quote makes a site's text fit for a reason: short, and on one line.
func quote(text string) string {
	const longest = 120
	for i := range text {
		if i >= longest {
			return strconv.Quote(text[:i] + "…")
		}
	}
	return strconv.Quote(text)
}
