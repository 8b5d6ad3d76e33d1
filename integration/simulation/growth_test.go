package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/record/store"
)

// jobEvery is longer than the retention, so each job has gone when the next comes.
const jobEvery = 15 * time.Minute

// A footprint is what an idle fleet takes up.
type footprint struct{ heapKB, goroutines, jobObjects, notesKB, redisKeys, redisKB int }

func (w *world) footprint() (f footprint) {
	synctest.Wait()
	w.redis.compact()
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	notes := 0
	for _, key := range keys(w.disk, "") {
		if strings.HasPrefix(key, "sources/") {
			page, _ := store.ReadAll(context.Background(), w.disk, key)
			notes += len(page)
		} else if key != "format.json" {
			f.jobObjects++
		}
	}
	f.heapKB, f.goroutines, f.notesKB = int(memory.HeapAlloc>>10), runtime.NumGoroutine(), notes>>10
	f.redisKeys, f.redisKB = len(w.redis.Keys()), len(w.redis.Dump())>>10
	return f
}

// Jobs come and go on sites that come round again after two hours, and a worker or a scheduler is killed during each.
func TestNothingGrows(t *testing.T) {
	simulate(t, 1, func(w *world) {
		draw := rand.New(rand.NewPCG(w.seed, 2))
		var first footprint
		for n := 0; time.Since(w.began) < *span && !t.Failed(); n++ {
			next := time.Now().Add(jobEvery)
			victim := w.all()[n%(schedulers+workers)]
			time.AfterFunc(3*time.Second, func() { w.crash(victim) })
			w.newJob(fmt.Sprint("job-", n), draw, n%8*sites).run()
			time.Sleep(time.Until(next))
			w.checkIdle()
			now := w.footprint()
			t.Logf("after %s: %+v", time.Since(w.began).Round(time.Minute), now)
			if n == 0 {
				first = now
			}
			// A connection in a pool takes six goroutines and 90 kB, and their number varies.
			// Notes gather until they are merged, and Asynq keeps two counters a day for each queue.
			days := 1 + int(time.Since(w.began).Hours()/24)
			if now.heapKB > first.heapKB+2<<10 || now.goroutines > first.goroutines+40 || now.jobObjects > 0 || now.notesKB > 256 ||
				now.redisKeys > first.redisKeys+30+2*(workers+1)*days || now.redisKB > first.redisKB+16 {
				w.t.Fatalf("it has grown from %+v; Redis holds %v", first, w.redis.Keys())
			}
		}
	})
}
