package recheck

import (
	"context"
	"net/url"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/content"
	"github.com/heed/heed/internal/idset"
	"github.com/heed/heed/internal/journal"
	"github.com/heed/heed/internal/store"
	"github.com/heed/heed/internal/weburl"
	"github.com/heed/heed/pkg/tasks"
)

// A frontier is a job's tasks. It admits what a rescued page leads to, by the rules that package
// plan applies to a page that has just been fetched.
type frontier struct {
	config  *config.Config
	seen    idset.Set
	aliases idset.Set      // other addresses of pages that have been fetched
	cut     idset.Set      // links that a limit has left out, so that each counts once
	turned  idset.Set      // pages whose next page is a task already
	pages   map[string]int // by source, where follow.max_pages applies
}

func readFrontier(ctx context.Context, c *config.Config, from store.Reader, job string, snapshot *journal.Snapshot) (*frontier, error) {
	f := &frontier{config: c, pages: map[string]int{}}
	input, _, err := journal.ReadInput(ctx, from, job)
	if err != nil {
		return nil, err
	}
	for row, err := range input.Rows(ctx) {
		var t journal.Task
		if err == nil {
			t, err = journal.DecodeTask(row.Raw)
		}
		if err != nil {
			return nil, err
		}
		f.add(t)
	}
	for e, err := range snapshot.Events(ctx) {
		switch {
		case err != nil:
			return nil, err
		case e.Found != nil:
			f.add(*e.Found)
		case e.End != nil && e.End.Outcome == tasks.Completed:
			if final, err := weburl.Parse(e.End.Answer.FinalURL); err == nil {
				f.alias(e.End.Task, final)
			}
		}
	}
	return f, nil
}

func (f *frontier) add(t journal.Task) {
	if t.Trail.Page > 0 {
		f.turned.Add(t.Parent)
	}
	if !f.seen.Add(t.ID) || t.Trail.Sitemap {
		return
	}
	source := f.sourceOf(t.URL)
	if follow := f.config.Policy(source).Follow; follow != nil && follow.MaxPages > 0 {
		f.pages[source]++
	}
}

func (f *frontier) alias(t journal.Task, answered *url.URL) {
	if u, err := weburl.Resolve(answered, answered.RequestURI()); err == nil && u.String() != t.URL {
		f.aliases.Add(tasks.Task{URL: u.String(), Header: t.Header, Location: t.Location}.ID())
	}
}

// sourceOf is empty for what is no URL.
func (f *frontier) sourceOf(address string) string {
	u, err := weburl.Parse(address)
	if err != nil {
		return ""
	}
	return f.config.SourceOf(u)
}

// extend returns the new tasks that a page leads to, why its listing ends there if it does, and
// how many of its links a limit leaves out.
func (f *frontier) extend(p *page) (found []journal.Task, listingEnd string, cut int) {
	child := func(l content.Link) journal.Task {
		t := journal.Task{ID: l.Task.ID(), Source: f.sourceOf(l.Task.URL), Task: l.Task, Trail: l.Trail, Parent: p.Task.ID}
		t.Meta = p.Task.Meta
		return t
	}
	admit := func(t journal.Task) {
		f.add(t)
		found = append(found, t)
	}

	switch next := p.found.Next; {
	case f.turned.Has(p.Task.ID):
	case next == nil:
		listingEnd = p.found.ListingEnd
	case f.seen.Has(next.Task.ID()):
		listingEnd = content.EndCycle
	default:
		admit(child(*next))
	}

	home := f.config.SourceOf(p.asked)
	rule, listed := f.config.Policy(home).Follow, p.Task.Parent == tasks.ID{}
	f.alias(p.Task, p.final)
	for _, link := range p.found.Links {
		switch t := child(link); {
		case f.seen.Has(t.ID), f.aliases.Has(t.ID):
		case t.Source != home && (t.Source != f.config.SourceOf(p.final) || !listed):
		case t.Trail.Depth > rule.Depth, rule.MaxPages > 0 && f.pages[t.Source] >= rule.MaxPages:
			if f.cut.Add(t.ID) {
				cut++
			}
		default:
			admit(t)
		}
	}
	return found, listingEnd, cut
}
