package dashboard

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/wire/status"
)

const (
	digestsKept = 8
	digestLife  = 10 * time.Minute
	// readingTime is how long one request reads a journal. A long one is read over several refreshes.
	readingTime = time.Second
	// A journal is read a second time only if that takes no longer than this, and for a tenth of the time at most.
	longestRereading = 5 * time.Second
	rereadingShare   = 10
)

// digests follows the journals that people are looking at, so that a refresh reads only what is new.
type digests struct {
	mu   sync.Mutex // so that two requests do not each start to follow one journal
	kept *lru.Cache[digestKey, *followed]
}

func newDigests() *digests {
	kept, _ := lru.NewWithEvict(digestsKept, func(_ digestKey, f *followed) { f.expiry.Stop() }) // it fails only for a size below 1
	return &digests{kept: kept}
}

type digestKey struct {
	job, source string
	created     int64 // tells the job from a deleted one of its name
}

func keyOf(job status.Job, source string) digestKey {
	return digestKey{job.Name, source, job.Created.UnixNano()}
}

// A followed is a journal as far as it has been read.
type followed struct {
	*history.Follower
	expiry *time.Timer

	mu    sync.Mutex
	whole bool          // the reading has reached the end
	took  time.Duration // to read it all
	again time.Time     // when the journal may be read once more
	// compared is the answer of isCompared, once that cannot change.
	compared *bool
}

// render reads on in a job's journal, for all sources or for one, and lends the result to a function that makes a page of it.
func (d *digests) render(ctx context.Context, from store.Reader, job status.Job, source string, page func(*followed) ([]byte, error)) ([]byte, error) {
	f := d.take(from, keyOf(job, source))
	f.mu.Lock()
	defer f.mu.Unlock()
	began := time.Now()
	whole, err := f.CatchUp(ctx, began.Add(readingTime))
	if job.State == status.Damaged && store.Damaged(err) { // its page says so, and shows what could be read
		whole, err = true, nil
	}
	if err != nil {
		return nil, err
	}
	if !f.whole {
		f.took += time.Since(began)
	}
	f.whole = whole
	return page(f)
}

// complete reads the journal once more for those of the named sources that stood out only late, unless
// that would take too long for a page, or too much of the scheduler's time.
func (f *followed) complete(ctx context.Context, names []string) error {
	began := time.Now()
	if f.took > longestRereading || began.Before(f.again) {
		return nil
	}
	err := f.Complete(ctx, names)
	f.took = max(f.took, time.Since(began))
	f.again = began.Add(rereadingShare * time.Since(began))
	return err
}

func (d *digests) take(from store.Reader, key digestKey) *followed {
	d.mu.Lock()
	defer d.mu.Unlock()
	f, kept := d.kept.Get(key)
	if !kept {
		f = &followed{Follower: history.NewFollower(from, key.job, key.source)}
		f.expiry = time.AfterFunc(digestLife, func() { d.kept.Remove(key) })
		d.kept.Add(key, f)
	}
	f.expiry.Reset(digestLife)
	return f
}
