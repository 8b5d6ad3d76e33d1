package ledger

import (
	"context"
	"time"
)

const (
	catchingUpKey  = "heed:catching_up"
	catchingUpLife = time.Second
)

// MarkCatchingUp says, for the next second, that a standby has not read the store yet.
func (l *Ledger) MarkCatchingUp(ctx context.Context) error {
	return l.rdb.Set(ctx, catchingUpKey, "", catchingUpLife).Err()
}

// CatchingUp reports whether a standby has said so.
func (l *Ledger) CatchingUp(ctx context.Context) (bool, error) {
	n, err := l.rdb.Exists(ctx, catchingUpKey).Result()
	return n > 0, err
}
