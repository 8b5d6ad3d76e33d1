package recheck

import (
	"cmp"
	"context"

	"github.com/heed/heed/internal/base/idset"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/internal/scheduler/plan/frontier"
	"github.com/heed/heed/internal/web/content"
)

// A crawl is a job's tasks, as its record has them. It admits what a rescued page leads to.
type crawl struct {
	frontier.Frontier
	turned idset.Set // pages whose next page is a task already
}

// readCrawl fills a backlog, which the caller closes.
func readCrawl(ctx context.Context, c *config.Config, r *journal.Record, b *backlog.Backlog) (*crawl, error) {
	f := &crawl{Frontier: frontier.Frontier{Config: c, Tasks: b}}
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

// pageOf describes a page that passes to the frontier, which amends its answer.
func pageOf(p *page, answer *journal.Answer) frontier.Page {
	task := func(l content.Link) journal.Task {
		return journal.Task{ID: content.TaskID(p.policy, l.Task), Task: l.Task, Trail: l.Trail}
	}
	described := frontier.Page{Task: p.Task, Asked: p.asked, Answered: p.final, Rules: &p.policy.Rules, Answer: answer}
	for _, link := range p.found.Links {
		described.Links = append(described.Links, task(link))
	}
	if p.found.Next != nil {
		described.Next = new(task(*p.found.Next))
	}
	return described
}

// extend returns the new tasks that a rescued page leads to, and completes its End.
func (f *crawl) extend(p *page, end *journal.End) (found []journal.Task) {
	f.Admit = func(t journal.Task) {
		f.Tasks.Apply(journal.Step{ID: t.ID, Found: &t})
		found = append(found, t)
	}
	described, ownEnd := pageOf(p, &end.Answer), p.found.ListingEnd
	if f.turned.Has(p.Task.ID) {
		described.Next, ownEnd = nil, ""
	}
	crawled, listingEnd := f.Extend(described)
	end.Crawled, end.LinksCut, end.ListingEnd = crawled, len(crawled.Cut), cmp.Or(listingEnd, ownEnd)
	f.Tasks.AddFingerprints(p.Task.ID, end.Fingerprints)
	return found
}

// dropDuplicates takes the new records from a page that stays completed, if another page has given them.
func (f *crawl) dropDuplicates(p *page, end *journal.End) {
	end.Fingerprints, end.Duplicate = f.Identify(pageOf(p, &end.Answer))
	if end.Duplicate {
		end.Answer.Records = nil
	}
	f.Tasks.AddFingerprints(p.Task.ID, end.Fingerprints)
}
