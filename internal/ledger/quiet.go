package ledger

import (
	"context"
	"fmt"
	"time"
)

const ledKey = "heed:led"

// Quiet says how long the term should release nothing, if there was work before it. A Redis in which
// no term has begun may have been emptied: it then knows nothing of the slots that workers hold
// until they find their leases gone.
func (t *Term) Quiet(ctx context.Context) (time.Duration, error) {
	first, err := t.ledger.rdb.SetNX(ctx, ledKey, 1, 0).Result()
	if err != nil {
		return 0, fmt.Errorf("the ledger: %w", err)
	}
	if first {
		return LeaseLength - abortAhead, nil
	}
	return 0, nil
}
