package run

import (
	"context"
	"errors"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/scheduler"
)

// lastPatience is how long each step of a delivery waits for a scheduler that is out of reach.
const lastPatience = 5 * time.Second

// patience is how long a fleet may be out of reach.
func (r *runner) patience() time.Duration {
	if r.MaxTime > 0 {
		return max(r.MaxTime, lastPatience)
	}
	return r.Patience
}

func (r *runner) persist(ctx context.Context, limit time.Duration, call func() error) error {
	return Persist(ctx, limit, r.Watcher.Notice, call)
}

// Persist repeats call for as long as no scheduler leads, up to limit. If that takes over a second,
// it gives notice once.
func Persist(ctx context.Context, limit time.Duration, notice func(string), call func() error) error {
	var failing time.Time
	for pause, told := 20*time.Millisecond, false; ; pause = min(2*pause, 500*time.Millisecond) {
		err := call()
		if failing.IsZero() {
			failing = time.Now()
		}
		if !errors.Is(err, scheduler.ErrNotLeading) || time.Since(failing) >= limit {
			return err
		}
		if !told && time.Since(failing) > time.Second {
			told = true
			notice("Waiting for the scheduler: " + err.Error())
		}
		if !clock.Sleep(ctx, pause) {
			return err
		}
	}
}
