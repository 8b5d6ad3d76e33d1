package recheck

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/backlog"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

const (
	batchPages    = 512 // go into one append
	parallelPages = 8   // are in memory at once
)

func (r *rechecker) judgeAll(ctx context.Context) error {
	record, err := journal.Open(ctx, r.record, r.job)
	if err != nil {
		return err
	}
	all := backlog.New(backlog.NewDisk(""), r.Config)
	defer func() { _ = all.Close() }()
	known, err := readCrawl(ctx, r.Config, record, all)
	if err != nil {
		return err
	}
	rounds, err := record.Journal.Rounds(ctx)
	if err != nil {
		return err
	}
	var (
		writer = record.NewWriter(r.loose.SyncBefore(r.record))
		tally  journal.Tally
		pages  []*page // whose latest outcome rules can change
	)
	for e, err := range record.Journal.Events(ctx) {
		if err != nil {
			return err
		}
		counts := tally.Add(e)
		if counts && e.End != nil && e.End.Round == rounds[e.End.Task.ID] && judgeable(e.End) {
			pages = append(pages, &page{End: *e.End})
		}
		if len(pages) == batchPages {
			if err := r.judgeBatch(ctx, pages, known, writer); err != nil {
				return err
			}
			pages = nil
		}
	}
	return r.judgeBatch(ctx, pages, known, writer)
}

// judgeBatch judges some pages side by side, and then journals their new rounds in order.
func (r *rechecker) judgeBatch(ctx context.Context, pages []*page, known *crawl, writer *journal.Writer) error {
	group, judging := errgroup.WithContext(ctx)
	group.SetLimit(parallelPages)
	for _, p := range pages {
		group.Go(func() error { return r.judge(judging, p) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var events []journal.Event
	for _, p := range pages {
		events = append(events, r.settle(p, known)...)
	}
	if err := known.Tasks.Err(); err != nil || r.DryRun {
		return err
	}
	return writer.Append(ctx, events)
}

// settle counts a page that has been judged, and returns the events of its new round, if it needs one.
func (r *rechecker) settle(p *page, known *crawl) []journal.Event {
	if !p.whole {
		r.report.NotWhole++
		return nil
	}
	r.report.Judged++
	var (
		end   = p.End
		v     = p.found.Verdict
		found []journal.Task
	)
	end.Answer.Body, end.Answer.Records, end.Answer.Coverage = p.body, p.found.Records, p.found.Coverage
	switch {
	case v.Class != classify.OK:
		end.Outcome, end.Class, end.Code, end.Reason = tasks.Failed, v.Class, v.Code, v.Reason
		end.ListingEnd, end.LinksCut, end.Crawled = p.found.ListingEnd, 0, journal.Crawled{}
		r.countFailure(p, &end)
		if p.Outcome == end.Outcome && p.Code == end.Code && p.Reason == end.Reason {
			return nil
		}
	case p.Outcome != tasks.Completed:
		end.Outcome, end.Class, end.Code, end.Reason = tasks.Completed, classify.OK, "", ""
		found = known.extend(p, &end)
		r.report.Rescued++
		r.report.Found += len(found)
	default:
		end.Answer.Coverage = reread(p.Answer.Coverage, p.found.Coverage)
		known.dropDuplicates(p, &end)
		if !slices.EqualFunc(p.Answer.Records, end.Answer.Records, sameJSON) {
			r.report.Extracted++
		} else if reflect.DeepEqual(end.Answer.Coverage, p.Answer.Coverage) {
			return nil
		}
	}

	end.Round, end.At = p.Round+1, time.Now()
	events := []journal.Event{{Reopen: &journal.Reopen{ID: end.Task.ID, Round: end.Round}}}
	for i := range found {
		events = append(events, journal.Event{Found: &found[i]})
	}
	return append(events, journal.Event{End: &end})
}

func (r *rechecker) countFailure(p *page, now *journal.End) {
	if r.report.Example == nil {
		line := delivery.ResultOf(now)
		r.report.Example = &Example{URL: line.URL, Reason: line.Reason}
	}
	if p.Outcome != tasks.Completed {
		r.report.StillFailing++
		return
	}
	r.report.Failed++
	r.staleBodies = append(r.staleBodies, p.path)
}

// sameJSON overlooks the white space that the journal does not keep.
func sameJSON(a, b json.RawMessage) bool {
	var x, y bytes.Buffer
	return bytes.Equal(a, b) || json.Compact(&x, a) == nil && json.Compact(&y, b) == nil && bytes.Equal(x.Bytes(), y.Bytes())
}
