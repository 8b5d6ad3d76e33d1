package scheduler

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/redis/ledger"
)

func TestElectionRidesOutFailuresWhileTheLeadLasts(t *testing.T) {
	down := errors.New("connection refused")
	for name, c := range map[string]struct {
		failure    error
		from, to   time.Duration // when renewals fail
		want       error
		wantLength time.Duration
	}{
		"a short outage": {down, 3 * time.Second, 6 * time.Second, nil, time.Minute},
		"a long outage":  {down, 3 * time.Second, time.Hour, down, 7 * time.Second},
		"a rival":        {ledger.ErrDeposed, 3 * time.Second, time.Hour, ledger.ErrDeposed, 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			e := election{renew: func(context.Context) error {
				if at := time.Since(began); c.from <= at && at < c.to {
					return c.failure
				}
				return nil
			}}
			e.granted(began)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := e.keep(ctx); !errors.Is(err, c.want) || time.Since(began) != c.wantLength {
				t.Errorf("%s: ended with %v after %s, want %v after %s", name, err, time.Since(began), c.want, c.wantLength)
			}
		})
	}
}
