package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store/storetest"
)

var (
	firstSeed  = flag.Uint64("seed", 1, "the first seed of TestFaults")
	faultCount = flag.Int("faults", 200, "TestFaults plays one seed after another, until so many faults have struck")
	span       = flag.Duration("span", 30*time.Minute, "how long TestNothingGrows runs its fleet, in virtual time")
	verbose    = flag.Bool("history", false, "print all that happens")
)

const (
	faultsPerSeed = 40
	users         = 2
)

func TestFaults(t *testing.T) {
	var struck, requests int
	var lived time.Duration
	for seed := *firstSeed; struck < *faultCount; seed++ {
		chosen := false // by -run
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			chosen = true
			simulate(t, seed, func(w *world) {
				struck += max(w.playFaults(), 1) // a seed that fails at once must not keep the loop going
				requests, lived = requests+w.web.requests(), lived+time.Since(w.began)
			})
			if t.Failed() {
				t.Logf("to play it again: go test ./integration/simulation -run TestFaults -seed %d -faults 1 -history", seed)
			}
		})
		if !chosen {
			break
		}
	}
	t.Logf("%d faults and %d requests, in %s of virtual time", struck, requests, lived.Round(time.Second))
}

// playFaults has users run one job after another while faults strike, and counts the faults.
func (w *world) playFaults() (struck int) {
	var enough atomic.Bool
	var working sync.WaitGroup
	for user := range uint64(users) {
		working.Go(func() {
			draw := rand.New(rand.NewPCG(w.seed, 2+user))
			for n := 0; !enough.Load() && !w.t.Failed(); n++ {
				j := w.newJob(fmt.Sprintf("job-%d-%d", user, n), draw, 0)
				j.run()
				j.remove()
			}
		})
	}
	time.Sleep(2 * time.Second)
	plan := rand.New(rand.NewPCG(w.seed, 1))
	for faults := someFaults(plan); struck < faultsPerSeed && !w.t.Failed(); {
		struck += w.playBout(plan, faults)
	}
	enough.Store(true)
	working.Wait()
	if !w.t.Failed() {
		w.checkIdle()
		w.checkRoomIsFreed()
	}
	return struck
}

// simulate runs play in a world of its own. Every fourth seed takes its store for S3.
func simulate(t *testing.T, seed uint64, play func(*world)) {
	warmUp(t)
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the heap is small, and all that runs makes garbage
	var beats atomic.Int64
	defer watchForStall(&beats)()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, seed, seed%4 == 0)
		defer w.close()
		w.running.Go(func() {
			for ; w.ctx.Err() == nil; time.Sleep(time.Second) {
				beats.Add(1)
			}
		})
		play(w)
	})
}

// warmUp sees that nothing global belongs to a bubble of synctest, since no other could use it. The
// journal's compressor makes its channels when first used, and go-redis keeps timers in a sync.Pool.
// Each of the compressor's two encoders also takes 2 MB for its first large segment, which would look like growth.
func warmUp(t *testing.T) {
	ctx, scratch := t.Context(), storetest.Folder(t)
	writer, err := journal.NewWriter(ctx, scratch, "job")
	large := slices.Repeat([]journal.Event{{Change: &journal.Change{}}}, 20_000)
	for range 2 {
		if err == nil {
			err = writer.Append(ctx, large)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range journal.Events(ctx, scratch, "job") {
		if err != nil {
			t.Fatal(err)
		}
	}
	runtime.GC()
	runtime.GC() // a pool outlives one
}

// watchForStall ends the test binary if virtual time stands still for 20 s of real time.
func watchForStall(beats *atomic.Int64) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			last := beats.Load()
			select {
			case <-done:
				return
			case <-time.After(20 * time.Second):
			}
			if beats.Load() == last {
				_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
				panic("virtual time stands still: a loop never waits, or a sync.Mutex is held across a call and should be a slow.Mutex")
			}
		}
	}()
	return func() { close(done) }
}
