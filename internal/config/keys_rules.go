package config

import (
	"regexp"
	"slices"
)

// ruleKeys declares what a job may set as well as a source.
func ruleKeys() []key[Rules] {
	return append(kindRuleKeys(), field("pages", pagesForm(), func(r *Rules) *[]Kind { return &r.Pages },
		"Kinds of page, each with rules of its own. The first whose match is found in a task's URL applies."))
}

// kindRuleKeys declares what a kind of page may set too.
func kindRuleKeys() []key[Rules] {
	return append([]key[Rules]{
		field("expect", optional(expectForm()), func(r *Rules) **Expect { return &r.Expect },
			"The contract that a good page keeps."),
		field("extract", extractForm(), func(r *Rules) *[]Field { return &r.Extract },
			"Values to take from each record, or else from the page, by name."),
		field("follow", optional(followForm()), func(r *Rules) **Follow { return &r.Follow },
			"Which links become tasks."),
		field("paginate", optional(paginateForm()), func(r *Rules) **Paginate { return &r.Paginate },
			"How to reach a listing's next page: next, cursor, page or offset."),
		field("browser", optional(browserForm()), func(r *Rules) **Browser { return &r.Browser },
			"Loads pages in Chromium."),
		field("charset", scalar(anyText(), parseCharset), func(r *Rules) *string { return &r.Charset },
			"The charset of a site that names none, or the wrong one, such as shift_jis."),
	}, seriesKeys()...)
}

// checkRules refuses rules that are each sound, but do not work together.
func checkRules(n *node, r *Rules) {
	checkSeries(n, r)
	if !r.HasKinds() {
		checkCounting(n, r)
	}
	source := Policy{Rules: *r}
	for i := range r.Pages {
		checkCounting(kindNode(n, i), &source.under(&r.Pages[i]).Rules)
	}
}

// checkCounting refuses a paginate that counts records, if nothing says where they are.
func checkCounting(level *node, r *Rules) {
	const need = "offset and total count records, so they need expect.records"
	switch p := r.Paginate; {
	case p == nil || p.Offset == nil && p.Total == nil:
	case r.Expect != nil && r.Expect.Records != nil:
	case level.gives("paginate"):
		level.get("paginate").fail(need)
	default:
		level.fail("it inherits a paginate whose " + need + ": add that, or set paginate to null")
	}
}

func followForm() form[Follow] {
	return object[Follow]{keys: []key[Follow]{
		field("depth", count(0).or("3"), func(f *Follow) *int { return &f.Depth },
			"How many links away from a listed URL to go."),
		field("sitemaps", boolean().or("false"), func(f *Follow) *bool { return &f.Sitemaps },
			"Also takes URLs from sitemaps."),
		field("trust_lastmod", boolean().or("false"), func(f *Follow) *bool { return &f.TrustLastmod },
			"With sitemaps, carries a page over from the run before, with no request, if its lastmod has not moved."),
		field("css", selector(), func(f *Follow) **Selector { return &f.CSS },
			"The links to follow, or the parts of the page that hold them."),
		field("json", jsonPath(), func(f *Follow) *string { return &f.JSON },
			"The path of a link's URL in each record, or of a value for url."),
		field("url", scalar(anyText(), parseLinkTemplate), func(f *Follow) *string { return &f.URL },
			"With json, the link, with {} where the value goes."),
		field("carry", extractForm(), func(f *Follow) *[]Field { return &f.Carry },
			"Values that join the meta of each link's task, by name."),
		field("include", list(pattern()), func(f *Follow) *[]*regexp.Regexp { return &f.Include },
			"Regular expressions, one of which a link's URL must match."),
		field("exclude", list(pattern()), func(f *Follow) *[]*regexp.Regexp { return &f.Exclude },
			"Regular expressions, none of which a link's URL may match."),
		field("max_pages", count(1), func(f *Follow) *int { return &f.MaxPages },
			"A limit on the pages that are found by following."),
	}, check: func(n *node, f *Follow) {
		if n.gives("trust_lastmod") && f.TrustLastmod && !f.Sitemaps {
			n.get("trust_lastmod").fail("it needs sitemaps: true")
		}
		if f.URL != "" && f.JSON == "" {
			n.fail("url needs json, to point at the value that goes in it")
		}
	}}.form()
}

func paginateForm() form[Paginate] {
	return object[Paginate]{
		keys: []key[Paginate]{
			field("next", optional(locatorForm()), func(p *Paginate) **Locator { return &p.Next },
				"Points at the next page's URL."),
			field("cursor", optional(cursorForm()), func(p *Paginate) **Cursor { return &p.Cursor },
				"Points at a value to carry into the next request."),
			field("page", optional(pageNumberForm()), func(p *Paginate) **PageNumber { return &p.Page },
				"Counts pages."),
			field("offset", optional(offsetForm()), func(p *Paginate) **Offset { return &p.Offset },
				"Counts records: it advances by those that each page has."),
			field("total", optional(locatorForm()), func(p *Paginate) **Locator { return &p.Total },
				"Points at the number of records in the whole listing."),
			field("while", optional(locatorForm()), func(p *Paginate) **Locator { return &p.While },
				"Points at a value that is true as long as there is more."),
			field("max_pages", count(1), func(p *Paginate) *int { return &p.MaxPages },
				"A limit on the pages of one listing."),
		},
		needs: [][]string{{"next", "cursor", "page", "offset"}},
	}.form()
}

// slotNames are the keys of a [Slot], of which one is needed.
var slotNames = []string{"param", "into"}

// slotKeys declares where in a request a cursor or a page number goes.
func slotKeys[S any](at func(*S) *Slot) []key[S] {
	return embed([]key[Slot]{
		field("param", plainText(), func(s *Slot) *string { return &s.Param }, "The query parameter that takes it."),
		field("into", jsonPath(), func(s *Slot) *string { return &s.Into }, "The path in the task's JSON body that takes it, such as variables.after."),
	}, at)
}

func cursorForm() form[Cursor] {
	locator := func(c *Cursor) *Locator { return &c.Locator }
	return locating(object[Cursor]{
		keys:  slices.Concat(embed(locatorKeys(), locator), slotKeys(func(c *Cursor) *Slot { return &c.Slot })),
		needs: [][]string{slotNames},
		check: func(n *node, c *Cursor) { requirePlace(n, &c.Locator) },
	}, locator)
}

func pageNumberForm() form[PageNumber] {
	return object[PageNumber]{
		keys: append(slotKeys(func(p *PageNumber) *Slot { return &p.Slot }),
			field("start", count(0).or("1"), func(p *PageNumber) *int { return &p.Start },
				"The number of a page whose request names none."),
			field("step", count(1).or("1"), func(p *PageNumber) *int { return &p.Step },
				"What is added for each page.")),
		needs: [][]string{slotNames},
	}.form()
}

func offsetForm() form[Offset] {
	return object[Offset]{
		keys: append(slotKeys(func(o *Offset) *Slot { return &o.Slot }),
			field("start", count(0).or("0"), func(o *Offset) *int { return &o.Start }, "The offset of the first record.")),
		needs: [][]string{slotNames},
	}.form()
}

func browserForm() form[Browser] {
	glob := scalar(anyText(), func(text string) (Glob, error) {
		text, err := parseText(text)
		return Glob(text), err
	})
	return object[Browser]{
		keys: []key[Browser]{
			field("enabled", boolean(), func(b *Browser) *bool { return &b.Enabled },
				"Whether the browser is used."),
			// Chromium reads this selector, and knows more of CSS than we do.
			field("wait_for", plainText(), func(b *Browser) *string { return &b.WaitFor },
				"A CSS selector that must appear."),
			field("watch", list(glob), func(b *Browser) *[]Glob { return &b.Watch },
				"URL globs: only these background requests can spoil an attempt."),
			field("load", list(choice(Images, Fonts, Media)), func(b *Browser) *[]Resource { return &b.Load },
				"What to load besides the page and its scripts."),
		},
		needs: [][]string{{"enabled"}},
	}.form()
}
