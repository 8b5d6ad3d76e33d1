package config

import (
	"regexp"
	"time"

	"github.com/heed/heed/pkg/classify"
)

// Rules say what a source's pages hold and where they lead. Unlike limits, a
// job may bring its own. A nil field is a rule that is not set.
type Rules struct {
	// Charset is the standard name of the charset that stands in for a page's labels, or "".
	Charset string
	Expect  *Expect
	// Extract is in the order of the file.
	Extract  []Field
	Follow   *Follow
	Paginate *Paginate
	Browser  *Browser
	// RecordKey are the names in Extract whose values tell a record from the others.
	RecordKey []string
	Watermark *Watermark
	// Pages are the kinds of page, in the order of the file. See [Policy.ForPage].
	Pages []Kind
}

// Signal is one of a source's own rules for classifying. It matches a
// response that meets all of its conditions, of which it has at least one.
type Signal struct {
	// Status lists the statuses that match; empty, all do.
	Status []int
	// Locator, unless it is zero, points at a value that must be present.
	Locator
	// Equals, unless it is nil, is the text of that value.
	Equals *string
	// Contains is text within that value or, with no Locator, within the body.
	Contains string

	Class classify.Class
	// Wait is how long to pause if the response names no wait; 0 if not set.
	Wait time.Duration
}

// Expect is the contract that a good page keeps. A zero field checks nothing.
type Expect struct {
	// ContentType is a media type in lower case, with no parameters.
	ContentType           string
	Size                  Size
	Contains, NotContains []string
	// FinalURL matches somewhere in the URL that answered, after redirects.
	FinalURL *regexp.Regexp
	// CSS, XPath, JSON and JSONLD list what must be present.
	CSS                 []*Selector
	XPath, JSON, JSONLD []string
	// Location must name the last part of the task's location.
	Location *Locator
	Records  *Records
}

// Size bounds a body, in bytes. A Max of 0 is no bound.
type Size struct {
	Min, Max int64
}

// Records says where a page's records are. ID and Fields point within a record.
type Records struct {
	// Locator finds each record. It has neither Main nor Header.
	Locator
	Min int
	// ID is nil if not set.
	ID *Locator
	// Fields are what every record must have. Each is named as it was written.
	Fields []Field
}

// Follow says which links become tasks.
type Follow struct {
	// Depth is how many links away from a listed URL to go.
	Depth    int
	Sitemaps bool
	// TrustLastmod carries a page over from the earlier delivery if its sitemap entry has not moved.
	TrustLastmod bool
	// CSS picks the links, or the parts of the page that hold them; nil is all.
	CSS *Selector
	// JSON, if set, is the path of each link: in the record, or inside what CSS finds.
	JSON string
	// URL, with JSON, takes the value in place of {}, in its path or query.
	URL string
	// Carry are the values that join the meta of each link's task.
	Carry []Field
	// A link's whole URL must match one of Include, if any, and none of Exclude.
	Include, Exclude []*regexp.Regexp
	// MaxPages is 0 for no bound.
	MaxPages int
}

// Paginate says how to reach a listing's next page. Exactly one of Next,
// Cursor, Page and Offset is set.
type Paginate struct {
	// Next points at the next page's URL.
	Next   *Locator
	Cursor *Cursor
	Page   *PageNumber
	Offset *Offset
	// Total, if set, points at the number of records in the whole listing.
	Total *Locator
	// While, if set, points at a value that is true as long as there is more.
	While *Locator
	// MaxPages is 0 for no bound.
	MaxPages int
}

// A Slot is where a request carries a value. Exactly one of its fields is set.
type Slot struct {
	// Param is a query parameter, and Into a dotted path in a JSON body.
	Param, Into string
}

// Cursor carries a value from one page into the request for the next.
type Cursor struct {
	Locator
	Slot
}

// PageNumber counts pages.
type PageNumber struct {
	Slot
	// Start is the number of a page that names none. Step is at least 1.
	Start, Step int
}

// Offset counts the records so far.
type Offset struct {
	Slot
	// Start is the offset of the first record.
	Start int
}

// Browser says whether and how pages are loaded in Chromium.
type Browser struct {
	Enabled bool
	// WaitFor is a selector that must appear, or "".
	WaitFor string
	// Watch narrows which background requests can spoil an attempt; empty, all can.
	Watch []Glob
	// Load lists what is loaded besides the page and its scripts.
	Load []Resource
}

// Resource is a kind of file that a browser loads only when asked to.
type Resource string

// The resources.
const (
	Images Resource = "images"
	Fonts  Resource = "fonts"
	Media  Resource = "media"
)
