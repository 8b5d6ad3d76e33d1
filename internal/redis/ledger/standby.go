package ledger

import (
	"context"
	"strings"
	"time"
)

const (
	catchingUpKey  = "heed:catching_up"
	catchingUpLife = time.Second
	jobsKey        = "heed:jobs"
)

// RunningJobs is the latest Orders.Jobs. It is only a hint of what to read first: the store may know better.
// It is nil if Redis cannot be asked, or no leader has said.
func (l *Ledger) RunningJobs(ctx context.Context) map[string]bool {
	names, err := l.rdb.Get(ctx, jobsKey).Result()
	if err != nil {
		return nil
	}
	running := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		running[name] = true
	}
	return running
}

// MarkCatchingUp says, for the next second, that a standby has not read the store yet.
func (l *Ledger) MarkCatchingUp(ctx context.Context) error {
	return l.rdb.Set(ctx, catchingUpKey, "", catchingUpLife).Err()
}

// CatchingUp reports whether a standby has said so.
func (l *Ledger) CatchingUp(ctx context.Context) (bool, error) {
	n, err := l.rdb.Exists(ctx, catchingUpKey).Result()
	return n > 0, err
}
