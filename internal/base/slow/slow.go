// Package slow has the lock to hold across a call to Redis, the store or a site.
//
// The fleet's simulation runs under testing/synctest, whose clock stands still while any goroutine waits
// for a sync.Mutex. A holder that is waiting on that clock would never let go.
package slow

import "sync"

// A Mutex is a sync.RWMutex whose waiters block on a sync.Cond. The zero value is unlocked.
type Mutex struct {
	mu      sync.Mutex
	freed   sync.Cond
	locked  bool
	readers int
	waiting int // calls of Lock, which keep new readers out
}

// Lock waits until nobody else holds m.
func (m *Mutex) Lock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waiting++
	for m.locked || m.readers > 0 {
		m.wait()
	}
	m.waiting--
	m.locked = true
}

// TryLock is Lock, unless that would wait.
func (m *Mutex) TryLock() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locked || m.readers > 0 {
		return false
	}
	m.locked = true
	return true
}

// Unlock ends a Lock.
func (m *Mutex) Unlock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.locked = false
	m.freed.Broadcast()
}

// RLock shares m with other readers.
func (m *Mutex) RLock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.locked || m.waiting > 0 {
		m.wait()
	}
	m.readers++
}

// TryRLock is RLock, unless that would wait.
func (m *Mutex) TryRLock() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locked || m.waiting > 0 {
		return false
	}
	m.readers++
	return true
}

// RUnlock ends an RLock.
func (m *Mutex) RUnlock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readers--
	m.freed.Broadcast()
}

func (m *Mutex) wait() {
	if m.freed.L == nil {
		m.freed.L = &m.mu
	}
	m.freed.Wait()
}
