package journal

// Coverage is what the rules made of one page, beside its records and links: which of them took
// hold, and what was passed over. Package audit adds it up for a job.
type Coverage struct {
	// RuleSet names the source whose rules read the page. It is empty for the defaults, which many
	// sources share, so that one host among a million raises no warning about them.
	RuleSet string `json:"rule_set,omitempty"`
	// Kind is the kind of page, or empty if the rules name none.
	Kind string `json:"kind,omitempty"`
	// Fields are the names that extract looked for, and Unfound those that none of the page's records has.
	Fields  []string `json:"fields,omitempty"`
	Unfound []string `json:"unfound,omitempty"`
	// Shape is nil if nothing is extracted. RecordIDs has an id for each record, if Shape.ByID.
	Shape     *Shape   `json:"shape,omitempty"`
	RecordIDs []string `json:"record_ids,omitempty"`
	// Matched says, by config key, whether each rule that was tried found something. A rule that
	// finds nothing on any page of a job is a warning.
	Matched map[string]bool `json:"matched,omitempty"`
	// Skipped counts the links that did not become tasks, by reason.
	Skipped  map[string]int `json:"skipped,omitempty"`
	Warnings []Warning      `json:"warnings,omitempty"`
}

// A Warning says what may be missing, and what to change. A job's warning stands for all those of
// its pages that have one code and rule; its reason and URL are the first one's.
type Warning struct {
	Code   string `json:"code"`
	Rule   string `json:"rule,omitempty"` // the config key that it is about, if any
	Count  int    `json:"count"`
	Reason string `json:"reason"`
	URL    string `json:"url"` // an example; in a page's own warning, empty for that page
}

// Tried notes that a rule was applied to the page, and whether it found something.
func (c *Coverage) Tried(rule string, matched bool) {
	if c.Matched == nil {
		c.Matched = map[string]bool{}
	}
	c.Matched[rule] = c.Matched[rule] || matched
}

// Skip counts a link that did not become a task.
func (c *Coverage) Skip(reason string) {
	if c.Skipped == nil {
		c.Skipped = map[string]int{}
	}
	c.Skipped[reason]++
}

// Warn adds a warning, or adds its count to the one with the same code and rule.
func (c *Coverage) Warn(w Warning) {
	for i := range c.Warnings {
		if known := &c.Warnings[i]; known.Code == w.Code && known.Rule == w.Rule {
			known.Count += w.Count
			return
		}
	}
	c.Warnings = append(c.Warnings, w)
}

// Why a link did not become a task.
const (
	SkipNoValue       = "no_value" // follow.json found nothing in a record, or nothing that could name a page
	SkipRule          = "rule"     // follow.include or follow.exclude
	SkipOtherSource   = "other_source"
	SkipLogout        = "logout"
	SkipNotWeb        = "not_web"        // mailto:, javascript:, or no URL at all
	SkipRedirectedOut = "redirected_out" // it was fetched, but ended outside the crawl
)
