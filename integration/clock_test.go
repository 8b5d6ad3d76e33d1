//go:build unix

package integration

import (
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// skewedRedis starts a Redis whose clock is off, which makes every member's clock wrong for the
// fleet. It is miniredis, since no real process can be given a time of day of its own.
func skewedRedis(t *testing.T, skew time.Duration) (addr string) {
	server := miniredis.RunT(t)
	server.SetTime(time.Now().Add(skew))
	go func() {
		for last := time.Now(); t.Context().Err() == nil; time.Sleep(2 * time.Millisecond) {
			now := time.Now()
			server.SetTime(now.Add(skew))
			server.FastForward(now.Sub(last))
			last = now
		}
	}()
	return server.Addr()
}

func TestWrongClocksChangeNothing(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"behind": time.Hour, "ahead": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const wait = 3 * time.Second
			s, f := throttling(t, inSeconds(wait)), newFleet(t, oneByOne)
			f.redisURL = "redis://" + skewedRedis(t, skew)
			urls := s.URLs("/page/", 40)
			f.start(2).submit("job", urls)

			f.finish("job").wantCompleted(urls)
			s.wantWaited(wait)
			s.wantLimits(20, 1)
		})
	}
}
