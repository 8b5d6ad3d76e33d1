package ledger

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/heed/heed/internal/base/clock"
)

const (
	ledKey      = "heed:led"
	vouchedKey  = "heed:vouched"
	vouchedFor  = time.Second // too short to outlast a restart or a failover of Redis
	leasesKey   = "heed:leases"
	settleEvery = 100 * time.Millisecond
	abortAhead  = 2 * time.Second // how long before its end a ratelimit.Lease gives up
)

// Vouch tells a term that follows at once that Redis has lost nothing, so that it need not Settle. It is for a
// term that had settled, and whose last Exchange has just succeeded.
func (t *Term) Vouch(ctx context.Context) error {
	_, err := t.ledger.run(ctx, forceScript, "PSETEX", vouchedKey, clock.Milliseconds(vouchedFor), 1)
	return err
}

// Settle returns once no worker can be using a slot that Redis does not know of, so that a term with
// inherited work may release it. A worker finds out at its next renewal that Redis has lost writes,
// and gives up its requests; so this waits for every lease to be renewed. If no term has begun in
// this Redis, it may have been emptied of leases too, and this waits until they would have run out.
func (t *Term) Settle(ctx context.Context, inherited bool) error {
	l := t.ledger
	vouched, err := l.run(ctx, forceScript, "DEL", vouchedKey)
	if err != nil {
		return err
	}
	r, err := l.run(ctx, forceScript, "SETNX", ledKey, 1)
	t.First = r.number(0) == 1
	if err != nil || !inherited || vouched.number(0) == 1 {
		return err
	}
	if t.First {
		clock.Sleep(ctx, t.began.Add(LeaseLength-abortAhead).Sub(l.Now()))
	}
	score := func(at time.Time) string { return strconv.FormatInt(at.UnixMilli(), 10) }
	for unrenewed := int64(1); err == nil && unrenewed > 0; clock.Sleep(ctx, settleEvery) {
		unrenewed, err = l.rdb.ZCount(ctx, leasesKey, score(l.Now().Add(abortAhead)), score(t.began.Add(LeaseLength))).Result()
	}
	if err != nil {
		return fmt.Errorf("the ledger: %w", err)
	}
	return nil
}
