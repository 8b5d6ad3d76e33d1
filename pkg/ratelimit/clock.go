package ratelimit

import (
	"sync"
	"time"
)

// redisClock follows Redis's clock with this machine's monotonic one, so a wrong local time of day
// changes nothing. Between readings it may be slightly behind Redis, but not ahead.
type redisClock struct {
	mu     sync.RWMutex
	remote time.Time // what Redis's clock had reached...
	local  time.Time // ...by this moment here
}

func (c *redisClock) now() time.Time {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.local.IsZero() {
		return time.Now()
	}
	return c.remote.Add(time.Since(c.local))
}

// set takes a reading that Redis made between asked and answered. It is used only if it proves the
// present estimate wrong, so a slow reply does not set the clock back.
func (c *redisClock) set(remote, asked, answered time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	behind := c.remote.Add(answered.Sub(c.local)).Before(remote)
	ahead := c.remote.Add(asked.Sub(c.local)).After(remote)
	if c.local.IsZero() || behind || ahead {
		c.remote, c.local = remote.UTC(), answered
	}
}
