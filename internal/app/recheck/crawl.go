package recheck

import (
	"context"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/scheduler/plan/frontier"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

// A crawl is a job's tasks, as its record has them. It admits what a rescued page leads to.
type crawl struct {
	frontier.Frontier
	config *config.Config
	turned idset.Set // pages whose next page is a task already
}

// readCrawl fills a backlog, which the caller closes.
func readCrawl(ctx context.Context, c *config.Config, r *journal.Record, b *backlog.Backlog) (*crawl, error) {
	f := &crawl{Frontier: frontier.Frontier{Tasks: b}, config: c}
	if _, err := b.Follow(ctx, r, nil); err != nil {
		return nil, err
	}
	for steps, err := range r.Journal.Steps(ctx, &journal.Cursor{}) {
		if err != nil {
			return nil, err
		}
		for _, s := range steps {
			if s.Found != nil && s.Found.Trail.Page > 0 {
				f.turned.Add(s.Found.Parent)
			}
		}
	}
	return f, nil
}

// sourceOf is empty for what is no URL.
func (f *crawl) sourceOf(address string) string {
	u, err := weburl.Parse(address)
	if err != nil {
		return ""
	}
	return f.config.SourceOf(u)
}

// extend returns the new tasks that a page leads to, why its listing ends there if it does, and
// how many of its links a limit leaves out.
func (f *crawl) extend(p *page) (found []journal.Task, listingEnd string, cut int) {
	child := func(l content.Link) journal.Task {
		return journal.Task{ID: content.TaskID(p.policy, l.Task), Source: f.sourceOf(l.Task.URL), Task: l.Task, Trail: l.Trail, Parent: p.Task.ID}
	}
	admit := func(t journal.Task) {
		f.Tasks.Apply(journal.Step{ID: t.ID, Found: &t})
		found = append(found, t)
	}

	switch next := p.found.Next; {
	case f.turned.Has(p.Task.ID):
	case next == nil:
		listingEnd = p.found.ListingEnd
	default:
		listingEnd = f.ListingEnd(p.Task.ID, child(*next).ID)
		if listingEnd == "" {
			admit(child(*next))
		}
	}

	home := f.config.SourceOf(p.asked)
	from := frontier.Referrer{
		Home: home, Answered: f.config.SourceOf(p.final), Listed: p.Task.Parent == tasks.ID{}, Rule: p.policy.Follow,
	}
	f.Tasks.Alias(&p.Task, p.final)
	for _, link := range p.found.Links {
		switch t := child(link); f.Consider(f.config, from, t) {
		case frontier.Admit:
			admit(t)
		case frontier.Cut:
			cut++
		}
	}
	return found, listingEnd, cut
}
