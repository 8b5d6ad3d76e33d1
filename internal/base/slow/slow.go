// Package slow has the lock to hold across a call to Redis, the store or a site.
//
// The fleet's simulation runs under testing/synctest, whose clock stands still while any goroutine waits
// for a sync.Mutex. A holder that is waiting on that clock would never let go.
package slow

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"
)

// whole is the weight of a writer. A reader's is 1.
const whole = math.MaxInt64

// A Mutex is a sync.RWMutex whose waiters block on a channel, and take their turns in order. The zero value is unlocked.
type Mutex struct {
	once      sync.Once
	semaphore *semaphore.Weighted
}

func (m *Mutex) weights() *semaphore.Weighted {
	m.once.Do(func() { m.semaphore = semaphore.NewWeighted(whole) })
	return m.semaphore
}

// Lock waits until nobody else holds m.
func (m *Mutex) Lock() { _ = m.weights().Acquire(context.Background(), whole) } // it fails only when its context ends

// TryLock is Lock, unless that would wait.
func (m *Mutex) TryLock() bool { return m.weights().TryAcquire(whole) }

// Unlock ends a Lock.
func (m *Mutex) Unlock() { m.weights().Release(whole) }

// RLock shares m with other readers.
func (m *Mutex) RLock() { _ = m.weights().Acquire(context.Background(), 1) }

// TryRLock is RLock, unless that would wait.
func (m *Mutex) TryRLock() bool { return m.weights().TryAcquire(1) }

// RUnlock ends an RLock.
func (m *Mutex) RUnlock() { m.weights().Release(1) }
