package run

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

// ownDamage returns the damage behind an error if that is in a local run's record or bodies, and not in the state folder.
func ownDamage(err error) error {
	damage, ok := errors.AsType[*store.DamageError](err)
	if ok && (strings.HasPrefix(damage.Key, journal.Prefix(localJob)) || strings.HasPrefix(damage.Key, bodies.Folder+"/")) {
		return damage
	}
	return nil
}

// repair makes a local run's record sound after it met damage, so that the run can go on and fetch what was lost.
// Its fleet must have stopped.
func (r *runner) repair(ctx context.Context, out *folder, damage error) error {
	r.Watcher.Notice(fmt.Sprintf("Repairing the run: %v. What is sound is kept, and the rest is fetched again.", damage))
	record, err := store.OpenFolder(out.own(""))
	if err != nil {
		return err
	}
	from := bodies.Reader{Store: record, Dir: out.dir}
	lostRows, err := journal.Repair(ctx, record, localJob, func(ref bodies.Ref) bool {
		place, err := ref.Place(localJob)
		return err == nil && !store.Damaged(from.Check(ctx, place))
	})
	switch {
	case err != nil:
		return fmt.Errorf("repair the run in %s: %w", out.dir, err)
	case r.fed && (lostRows || !r.sealed):
		return fmt.Errorf("%w. The run is repaired, but lacks some of its list: run the same command again", damage)
	case lostRows:
		r.Watcher.Notice("Some of the stored list is lost, and is read again. If you gave this run other lists before, give those again too.")
	}
	return nil
}
