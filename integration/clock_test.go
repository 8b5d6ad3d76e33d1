//go:build unix

package integration

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// skewedRedis starts a Redis whose clock is off, which makes every member's clock wrong for the
// fleet. It is miniredis, since no real process can be given a time of day of its own.
// That clock moves in steps, so it can lag by as much as the longest.
func skewedRedis(t *testing.T, skew time.Duration) (addr string, lag func() time.Duration) {
	server, last := miniredis.RunT(t), time.Now()
	server.SetTime(last.Add(skew))
	var longest atomic.Int64
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
			now := time.Now()
			server.SetTime(now.Add(skew))
			longest.Store(max(longest.Load(), int64(time.Since(last))))
			server.FastForward(now.Sub(last))
			last = now
		}
	}()
	return server.Addr(), func() time.Duration { return time.Duration(longest.Load()) }
}

func TestWrongClocksChangeNothing(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"behind": time.Hour, "ahead": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const wait = 3 * time.Second
			s, f := throttling(t, inSeconds(wait)), newFleet(t, oneByOne)
			addr, lag := skewedRedis(t, skew)
			f.redisURL = "redis://" + addr
			urls := s.URLs("/page/", 40)
			f.start(2).submit("job", urls)

			f.finish("job").wantCompleted(urls)
			s.wantWaited(wait - lag())
			s.wantLimits(20, 1)
		})
	}
}
