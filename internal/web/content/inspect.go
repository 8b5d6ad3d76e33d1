// Package content applies a source's rules to one response: whether it is the
// data that was asked for, which records it holds, and where it leads.
//
// It is pure. It sees one page and its trail, and nothing of the job, so source
// membership, depth, follow.max_pages and de-duplication are the caller's.
// A body is decoded and parsed at most once, and only if a rule reads it.
//
// Libraries decode charsets, parse, match, find articles and write Markdown. Three things are done
// by hand. A charset label is looked for where the HTML standard's library does not look. XML is
// built into HTML's tree, so that one parse serves selectors and XPath. And numbers are read here,
// since a locale's parser needs to be told the locale, and guesses where this must refuse.
package content

import (
	"encoding/json"
	"net/http"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// Findings are what a page came to. Only a page whose verdict is OK has
// records, links or a next page.
type Findings struct {
	Verdict classify.Verdict
	// Records are JSON objects, with their keys in the order of extract.
	Records []json.RawMessage
	// Links are distinct, in the page's order, and include neither the page
	// itself nor Next. They may lead out of the source or past follow.depth.
	Links []Link
	Next  *Link
	// ListingEnd says why a listing has no next page: one of the End constants.
	// It is empty if the listing goes on, if the page is part of none, or if
	// the page failed before its place in the listing was looked at.
	ListingEnd string
	// Coverage has only the kind for a page that fails.
	Coverage journal.Coverage
}

// A Link is a task that a page leads to.
type Link struct {
	Task  tasks.Task
	Trail journal.Trail
}

// Inspect judges a page by the source's own signals and then the built-in
// ones, holds it to the source's contract, and takes its records and links.
// A 304 has no content, so it is only judged.
//
// The policy is that of the page's kind: see [config.Policy.ForPage].
func Inspect(p *config.Policy, page Page) Findings {
	found := inspect(p, page)
	found.passWatermark(page.Trail.Watermark)
	if !p.HasKinds() || page.Trail.Sitemap {
		return found
	}
	found.Coverage.RuleSet, found.Coverage.Kind = page.RuleSet, p.Kind
	for i := range p.Pages {
		found.Coverage.Tried(audit.KindPrefix+p.Pages[i].Name, p.Pages[i].Name == p.Kind)
	}
	if page.Trail.Page > 0 && p.Paginate == nil && found.Verdict.Class == classify.OK {
		found.doubtStrayPage(p.Kind)
	}
	return found
}

func inspect(p *config.Policy, page Page) Findings {
	if len(p.Classify) == 0 && p.Expect == nil && len(p.Extract) == 0 && p.Follow == nil && p.Paginate == nil {
		return Findings{Verdict: classify.Judge(page.Response)}
	}
	d := &document{Page: page, policy: p}
	verdict := judge(p.Classify, d)

	var (
		found Findings
		flaw  *fault
	)
	found.ListingEnd, flaw = pastLastPage(p.Paginate, pager{d}, verdict)
	if flaw == nil && verdict.Class == classify.OK && page.Status != http.StatusNotModified {
		found, flaw = read(&p.Rules, d)
		if damage := d.damage(); damage != nil {
			found, flaw = Findings{}, damage
		}
	}
	if d.unreadable != nil {
		found, flaw = Findings{}, d.unreadable
	}
	found.Verdict = flaw.overrule(verdict)
	if found.Verdict.Class == classify.OK || found.Verdict.Code == CodePastLastPage {
		found.Coverage = d.coverage
		found.Coverage.RuleSet = page.RuleSet
	}
	return found
}

// read applies the rules to a page that has been judged OK.
func read(r *config.Rules, d *document) (Findings, *fault) {
	if d.Method == http.MethodHead {
		return Findings{}, checkHead(r.Expect, d)
	}
	if d.isOutsideCrawl(r.Follow) {
		d.coverage.Skip(journal.SkipRedirectedOut)
		return Findings{}, nil
	}
	if r.Follow != nil && r.Follow.Sitemaps {
		if links, is, flaw := sitemapLinks(r.Follow, d); is {
			return Findings{Links: links}, flaw
		}
	}
	if flaw := checkPage(r.Expect, d); flaw != nil {
		return Findings{}, flaw
	}
	records, flaw := findRecords(r.Expect, d)
	if flaw != nil {
		return Findings{}, flaw
	}
	onward, flaw := paginate(r.Paginate, d, records)
	if flaw != nil {
		return Findings{ListingEnd: EndBroken}, flaw
	}
	anyCount := d.Trail.Page > 0 && (onward.isLast() || records.empty()) || d.Trail.Watermark.Sent && !records.displaced()
	if flaw := records.check(anyCount); flaw != nil {
		return Findings{}, flaw
	}
	extracted, flaw := extract(r.Extract, d, records)
	if flaw != nil {
		return Findings{}, flaw
	}
	records.noteFields(r.Extract, extracted)
	records.noteShape(r)
	links, flaw := pageLinks(r.Follow, records, onward.next)
	if flaw != nil {
		return Findings{}, flaw
	}
	records.noteLinks(links)
	return Findings{
		Records:    extracted,
		Links:      links,
		Next:       onward.next,
		ListingEnd: onward.end,
	}, nil
}
