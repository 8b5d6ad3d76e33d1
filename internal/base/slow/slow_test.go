package slow

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestHoldersTakeTurnsWhileVirtualTimePasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Mutex
		var holders sync.WaitGroup
		began := time.Now()
		for range 3 {
			holders.Go(func() {
				m.Lock()
				defer m.Unlock()
				time.Sleep(time.Hour)
			})
		}
		synctest.Wait()
		if m.TryLock() || m.TryRLock() {
			t.Error("it was taken while held")
		}
		holders.Wait()
		if took := time.Since(began); took != 3*time.Hour {
			t.Errorf("three turns of an hour took %s", took)
		}
	})
}

func TestAWaitingWriterKeepsNewReadersOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Mutex
		m.RLock()
		if !m.TryRLock() || m.TryLock() {
			t.Fatal("readers must share it, and only with readers")
		}
		var writer sync.WaitGroup
		writer.Go(m.Lock)
		synctest.Wait()
		if m.TryRLock() {
			t.Error("a reader went ahead of the writer")
		}
		m.RUnlock()
		m.RUnlock()
		writer.Wait()
	})
}
