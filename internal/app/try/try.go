// Package try shows what a config's rules make of one page, for someone who is writing them.
// It leaves nothing behind: no delivery, and nothing in the state folder.
package try

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// Options say which page to try.
type Options struct {
	Local local.Options
	URL   string
	// File, unless it is empty, holds the page's body, and nothing is fetched.
	File string
}

// A Report is what the rules made of a page.
type Report struct {
	URL      string `json:"url"`
	FinalURL string `json:"final_url,omitzero"`
	Source   string `json:"source"`
	Kind     string `json:"kind,omitzero"`
	Status   int    `json:"status,omitzero"`

	Class  classify.Class `json:"class,omitzero"` // empty if the page was not asked for
	Code   string         `json:"code,omitzero"`
	Reason string         `json:"reason,omitzero"`

	Records      []json.RawMessage `json:"records"`
	Links        []Link            `json:"links"`
	LinksSkipped map[string]int    `json:"links_skipped,omitempty"`
	Next         *Link             `json:"next,omitzero"`
	ListingEnd   string            `json:"listing_end,omitzero"`

	Misses   []content.Miss    `json:"misses"`
	Warnings []journal.Warning `json:"warnings,omitempty"`
}

// A Link is a task that the page would add.
type Link struct {
	URL  string          `json:"url"`
	Body string          `json:"body,omitzero"`
	Kind string          `json:"kind,omitzero"`
	Meta json.RawMessage `json:"meta,omitempty"`
}

// Run gets the page, and applies the rules to it.
func Run(ctx context.Context, o Options) (Report, error) {
	asked, err := weburl.Parse(o.URL)
	if err != nil {
		return Report{}, exit.Usage(err)
	}
	c := o.Local.Config
	r := Report{URL: weburl.Redact(o.URL), Source: c.SourceOf(asked), Records: []json.RawMessage{}, Links: []Link{}, Misses: []content.Miss{}}
	policy := c.Policy(r.Source).ForPage(o.URL, false)
	r.Kind = policy.Kind
	if len(policy.Pages) > 0 && r.Kind == "" {
		r.Misses = append(r.Misses, content.Miss{Rule: "pages", Why: "no kind's match is found in this URL, so the source's own rules apply"})
	}

	var got answer
	if o.File != "" {
		got, err = readSaved(o.File, policy.MaxBody)
	} else {
		got, err = fetchOne(ctx, o, policy)
	}
	if err != nil {
		return Report{}, err
	}
	r.Status, r.FinalURL, r.Class, r.Code, r.Reason = got.Status, got.FinalURL, got.Class, got.Code, got.Reason
	if got.Outcome != tasks.Completed {
		return r, nil
	}
	page, err := got.page(o.URL, asked)
	if err != nil {
		return Report{}, err
	}
	r.inspect(c, policy, page)
	return r, nil
}

func (a answer) page(address string, asked *url.URL) (content.Page, error) {
	final, err := weburl.Parse(cmp.Or(a.FinalURL, address))
	if err != nil {
		return content.Page{}, fmt.Errorf("the page's final URL: %w", err)
	}
	header := http.Header{}
	for name, value := range a.Headers {
		header.Set(name, value)
	}
	return content.Page{
		Response: classify.Response{Asked: asked, URL: final, Status: a.Status, Header: header, Body: a.body, Received: a.FetchedAt},
		Task:     tasks.Task{URL: address},
	}, nil
}

func (r *Report) inspect(c *config.Config, policy *config.Policy, page content.Page) {
	found := content.Inspect(policy, page)
	r.Class, r.Code, r.Reason = found.Verdict.Class, found.Verdict.Code, found.Verdict.Reason
	r.Records, r.ListingEnd, r.Warnings = append(r.Records, found.Records...), found.ListingEnd, found.Coverage.Warnings
	r.Misses = append(r.Misses, content.Misses(policy, page, found)...)

	r.LinksSkipped = map[string]int{}
	maps.Copy(r.LinksSkipped, found.Coverage.Skipped)
	for _, l := range found.Links {
		if source := c.SourceAt(l.Task.URL); source == r.Source || source == c.SourceOf(page.URL) {
			r.Links = append(r.Links, linkOf(c, l))
		} else {
			r.LinksSkipped["other_source"]++
		}
	}
	if len(r.Links) == 0 && len(found.Links) > 0 {
		r.Misses = append(r.Misses, content.Miss{Rule: "follow", Why: "every link leads to another source: list their hosts under this one"})
	}
	if found.Next != nil {
		r.Next = new(linkOf(c, *found.Next))
	}
}

func linkOf(c *config.Config, l content.Link) Link {
	kind := c.Policy(c.SourceAt(l.Task.URL)).ForPage(l.Task.URL, l.Trail.Sitemap).Kind
	return Link{URL: weburl.Redact(l.Task.URL), Body: l.Task.Body, Kind: kind, Meta: l.Task.Meta}
}
