package run

import (
	"context"
	"fmt"
	"os"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/previous"
)

// openEarlier reads the delivery that the run refreshes, if any, before anything is changed.
func (r *runner) openEarlier() (err error) {
	if r.Since == "" {
		return nil
	}
	since, sinceErr := os.Stat(r.Since)
	out, outErr := os.Stat(r.Out)
	if sinceErr == nil && outErr == nil && os.SameFile(since, out) { // it would be overwritten by its own refresh
		return exit.Usagef("--since and --out are both %s: a refresh reads one delivery and writes another, so give --out a new folder", r.Since)
	}
	r.earlier, err = previous.Open(r.Since)
	// A series compares by its own memory, and needs the delivery before only to save requests.
	if err != nil && r.memory == "" {
		return exit.Usagef("--since: %w", err)
	}
	return nil
}

// publishEarlier gives an open job the earlier delivery's index, and only then its name, so that no
// worker looks for an index that is not whole.
func (r *runner) publishEarlier(ctx context.Context) error {
	if r.earlier == nil {
		return nil
	}
	spec := r.Spec
	spec.Since = r.earlier.Name()
	var published bool
	err := r.persist(ctx, r.patience(), func() (err error) {
		published, err = r.earlier.Published(ctx, r.fleet, spec.Name)
		return err
	})
	if err == nil && !published {
		err = r.putEarlier(ctx)
	}
	if err != nil {
		return fmt.Errorf("give the job the delivery in %s: %w", r.Since, err)
	}
	return r.attach(ctx, spec)
}

func (r *runner) putEarlier(ctx context.Context) error {
	if !r.local {
		r.Watcher.Notice(fmt.Sprintf("Sending the pages of %s to the fleet.", r.Since))
	}
	tally, err := r.earlier.Publish(ctx, previous.Target{Remote: !r.local, Put: func(object string, data []byte) error {
		return r.persist(ctx, r.patience(), func() error { return r.fleet.PutEarlier(ctx, r.Spec.Name, r.earlier.Name(), object, data) })
	}})
	if err != nil {
		return err
	}
	if r.memory != "" && tally.Indexed+tally.Lost == 0 { // it is no news in a series, night after night
		return nil
	}
	text := fmt.Sprintf("Refreshing %s: %d of its %d pages have an ETag or Last-Modified, so the site can skip them if they are unchanged. Any others are fetched in full.",
		r.Since, tally.Indexed, tally.Indexed+tally.Plain+tally.Lost)
	if tally.Lost > 0 {
		text += fmt.Sprintf(" Bodies that are missing or damaged, and so are fetched in full: %d.", tally.Lost)
	}
	r.Watcher.Notice(text)
	return nil
}

// baseline is the delivery to count changes against. Losing it before it is read costs only those counts.
func (r *runner) baseline() string {
	if r.Since == "" {
		return ""
	}
	if _, err := delivery.ReadSummary(r.Since); err != nil {
		r.uncounted.Do(func() { r.Watcher.Notice("Changes are not counted: " + err.Error()) })
		return ""
	}
	return r.Since
}
