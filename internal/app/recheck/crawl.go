package recheck

import (
	"context"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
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

func readCrawl(ctx context.Context, c *config.Config, from store.Reader, job string, snapshot *journal.Snapshot) (*crawl, error) {
	f := &crawl{config: c}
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
				f.Alias(e.End.Task, final)
			}
		}
	}
	return f, nil
}

func (f *crawl) add(t journal.Task) {
	if t.Trail.Page > 0 {
		f.turned.Add(t.Parent)
	}
	t.Source = f.sourceOf(t.URL) // the config may have moved it
	f.Add(&t, func(source string) bool { return f.config.Policy(source).LimitsPages() })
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
		f.add(t)
		found = append(found, t)
	}

	switch next := p.found.Next; {
	case f.turned.Has(p.Task.ID):
	case next == nil:
		listingEnd = p.found.ListingEnd
	default:
		listingEnd = f.ListingEnd(child(*next).ID)
		if listingEnd == "" {
			admit(child(*next))
		}
	}

	home := f.config.SourceOf(p.asked)
	from := frontier.Referrer{
		Home: home, Answered: f.config.SourceOf(p.final), Listed: p.Task.Parent == tasks.ID{}, Rule: p.policy.Follow,
	}
	f.Alias(p.Task, p.final)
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
