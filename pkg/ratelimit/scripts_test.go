package ratelimit

import (
	"crypto/sha256"
	"fmt"
	"testing"
	"time"
)

// The gate runs redis_rate's script as a function, and relies on its arguments, its reply, and its
// one write being a SET. After an upgrade, read the new script against bucket.lua.
func TestRedisRateScriptIsTheOneThatWasRead(t *testing.T) {
	const want = "01c89ebaefdb6e64bf1048850260d6bef2093461f964b95a12a46041b5221ab7"
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(bucketFunction()))); got != want {
		t.Fatalf("redis_rate's script has digest %s, want %s:\n%s", got, want, bucketFunction())
	}
}

func TestClockIsNotSetBackByASlowReply(t *testing.T) {
	var c redisClock
	remote, local := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), time.Now()
	offset := func() time.Duration { return c.remote.Sub(remote) - c.local.Sub(local) }
	c.set(remote, local, local)
	c.set(remote.Add(time.Second), local.Add(time.Second), local.Add(3*time.Second))
	if offset() != 0 {
		t.Errorf("a slow reply moved the clock by %v", offset())
	}
	for _, jump := range []time.Duration{time.Hour, -time.Hour} {
		if c.set(remote.Add(jump), local, local); offset() != jump {
			t.Errorf("Redis's clock jumped by %v, and this one by %v", jump, offset())
		}
	}
}
