package ledger

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/heed/heed/internal/base/clock"
)

const (
	vouchedKey  = "heed:vouched"
	vouchedFor  = time.Second // too short to outlast a restart or a failover of Redis
	leasesKey   = "heed:leases"
	settleEvery = 100 * time.Millisecond
	abortAhead  = 2 * time.Second // how long before its end a ratelimit.Lease gives up
)

// DoubtLength is how long a worker may go on with a request that Redis has forgotten.
const DoubtLength = LeaseLength - abortAhead

// Vouch tells a term that follows at once that Redis has lost nothing, so that it need not Settle. It is for a
// term that had settled, and whose last Exchange has just succeeded.
func (t *Term) Vouch(ctx context.Context) error {
	_, err := t.ledger.run(ctx, forceScript, "PSETEX", vouchedKey, clock.Milliseconds(vouchedFor), 1)
	return err
}

// Settle returns once no worker can be using a slot that Redis does not know of, so that a term with
// inherited work may release it. A worker finds out at its next renewal that Redis has lost writes,
// and gives up its requests; so this waits for every lease to be renewed. A term that is InDoubt cannot even trust
// the list of leases, so it waits until any would have run out.
func (t *Term) Settle(ctx context.Context, inherited bool) error {
	vouched, err := t.ledger.run(ctx, forceScript, "DEL", vouchedKey)
	switch {
	case err != nil:
		return err
	case t.InDoubt:
		if inherited && !clock.Sleep(ctx, t.began.Add(DoubtLength).Sub(t.ledger.Now())) {
			return ctx.Err()
		}
		if err := noteServer(ctx, t.ledger.rdb); err != nil { // a flush removes the note, and may open no new connection
			return fmt.Errorf("the ledger: %w", err)
		}
		return t.run(ctx, settledScript)
	case inherited && vouched.number(0) == 0:
		return t.awaitRenewals(ctx)
	}
	return nil
}

// awaitRenewals returns once every lease has been renewed in this term, or has been given up.
func (t *Term) awaitRenewals(ctx context.Context) (err error) {
	l := t.ledger
	score := func(at time.Time) string { return strconv.FormatInt(at.UnixMilli(), 10) }
	for unrenewed := int64(1); err == nil && unrenewed > 0; clock.Sleep(ctx, settleEvery) {
		unrenewed, err = l.rdb.ZCount(ctx, leasesKey, score(l.Now().Add(abortAhead)), score(t.began.Add(LeaseLength))).Result()
	}
	if err != nil {
		return fmt.Errorf("the ledger: %w", err)
	}
	return nil
}
