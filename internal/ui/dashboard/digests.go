package dashboard

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/wire/status"
)

const (
	digestsKept = 8
	digestLife  = 10 * time.Minute
	// readingTime is how long one request reads a journal. A long one is read over several refreshes.
	readingTime = time.Second
)

// digests follows the journals that people are looking at, so that a refresh reads only what is new.
type digests struct {
	mu   sync.Mutex
	kept []*followed // the most recently used last
}

type digestKey struct {
	job, source string
	created     int64 // tells the job from a deleted one of its name
}

type followed struct {
	key      digestKey
	expiry   *time.Timer
	mu       sync.Mutex
	follower *history.Follower
}

// use reads on in a job's journal, for all sources or for one, and lends the digest to a function.
// whole says that the reading has reached the end.
func (d *digests) use(ctx context.Context, from store.Reader, job status.Job, source string, look func(d *history.Digest, whole bool) error) error {
	f := d.take(from, digestKey{job.Name, source, job.Created.UnixNano()})
	f.mu.Lock()
	defer f.mu.Unlock()
	whole, err := f.follower.CatchUp(ctx, time.Now().Add(readingTime))
	if err != nil {
		return err
	}
	return look(f.follower.Digest(), whole)
}

func (d *digests) take(from store.Reader, key digestKey) *followed {
	d.mu.Lock()
	defer d.mu.Unlock()
	var f *followed
	if i := slices.IndexFunc(d.kept, func(f *followed) bool { return f.key == key }); i >= 0 {
		f = d.kept[i]
		f.expiry.Reset(digestLife)
		d.kept = slices.Delete(d.kept, i, i+1)
	} else {
		f = &followed{key: key, follower: history.NewFollower(from, key.job, key.source)}
		f.expiry = time.AfterFunc(digestLife, func() { d.drop(f) })
	}
	d.kept = append(d.kept, f)
	if len(d.kept) > digestsKept {
		d.kept[0].expiry.Stop()
		d.kept = slices.Delete(d.kept, 0, 1)
	}
	return f
}

func (d *digests) drop(f *followed) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kept = slices.DeleteFunc(d.kept, func(other *followed) bool { return other == f })
}
