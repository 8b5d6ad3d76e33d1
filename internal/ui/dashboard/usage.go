package dashboard

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/wire/status"
)

// usage knows which jobs have used which sources. It reads each journal once, a little for each request,
// and forgets it all when nobody has asked for a while.
type usage struct {
	mu      sync.Mutex
	expiry  *time.Timer
	jobs    map[digestKey]*jobScan
	sources map[string][]*jobScan
}

// A jobScan is how far one job's journal has been read.
type jobScan struct {
	cursor   journal.Cursor
	finished time.Time // the job's, when its journal was read to the end
}

// An index is a lent view of a usage.
type index struct {
	*usage
	listed []status.Job
	unread int // the jobs whose journals have not been read to their end
}

// use reads on in the jobs' journals, the newest first, and lends what is known to a function.
func (u *usage) use(ctx context.Context, from store.Reader, jobs []status.Job, look func(index)) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.jobs == nil {
		u.jobs, u.sources = map[digestKey]*jobScan{}, map[string][]*jobScan{}
		u.expiry = time.AfterFunc(digestLife, u.clear)
	}
	u.expiry.Reset(digestLife)
	known, until := index{usage: u, listed: slices.SortedStableFunc(slices.Values(jobs), newestFirst)}, time.Now().Add(readingTime)
	for _, j := range known.listed {
		// A journal that cannot be read, as when its job has just been deleted, must not hide the others.
		if whole, err := u.scan(ctx, from, j, until); err == nil && !whole {
			known.unread++
		}
	}
	look(known)
	return ctx.Err()
}

func (u *usage) clear() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.jobs, u.sources = nil, nil
}

func (u *usage) scan(ctx context.Context, from store.Reader, j status.Job, until time.Time) (whole bool, _ error) {
	key := keyOf(j, "")
	if u.jobs[key] == nil {
		u.jobs[key] = &jobScan{}
	}
	scan := u.jobs[key]
	if !j.Finished.IsZero() && j.Finished.Equal(scan.finished) {
		return true, nil
	}
	if time.Now().After(until) {
		return false, nil
	}
	snapshot, err := journal.TakeSnapshot(ctx, from, j.Name)
	if err != nil {
		return false, err
	}
	for events, err := range snapshot.Unread(ctx, &scan.cursor) {
		if err != nil {
			return false, err
		}
		for _, e := range events {
			if e.Attempt != nil {
				u.note(e.Attempt.Source, scan)
				u.note(e.Attempt.Target, scan)
			} else if e.End != nil {
				u.note(e.End.Task.Source, scan)
			}
		}
		if time.Now().After(until) {
			return false, nil
		}
	}
	scan.finished = j.Finished
	return true, nil
}

func (u *usage) note(source string, scan *jobScan) {
	if source != "" && !slices.Contains(u.sources[source], scan) {
		source = strings.Clone(source)
		u.sources[source] = append(u.sources[source], scan)
	}
}

// jobsAt names the jobs that have used a source, or that are among waiting, the newest first.
func (x index) jobsAt(source string, waiting []string) (names []string) {
	for _, j := range x.listed {
		if slices.Contains(x.sources[source], x.jobs[keyOf(j, "")]) || slices.Contains(waiting, j.Name) {
			names = append(names, j.Name)
		}
	}
	return names
}

func (x index) sourceNames() []string { return slices.Collect(maps.Keys(x.sources)) }
