package service

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// The heap may grow by this much between collections, or by a tenth if that is more.
const (
	headroom      = 64 << 20
	leastPercent  = 10
	smallestHeap  = 4 << 20 // which the runtime also scales by the percentage
	liveHeapBytes = "/gc/heap/live:bytes"
)

// limitMemory stands in for GOMEMLIMIT where that is not set, with nine tenths of the container's memory
// or else the machine's. A worker's budget for bodies and parsing follows it.
func limitMemory() {
	_, _ = memlimit.Set(memlimit.WithProvider(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem))) // failing that, there is no limit
}

// PaceCollector sets the garbage collector's target anew after each cycle, unless the user has set
// GOGC. The default, to let the heap double, suits neither end: a worker's heap is small and would be
// collected a hundred times a second, and a scheduler's is large and mostly ids, which cost nothing to scan.
func PaceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: liveHeapBytes}}
	metrics.Read(sample)
	debug.SetGCPercent(max(leastPercent, int(100*headroom/max(sample[0].Value.Uint64(), smallestHeap))))
	// Not AddCleanup: a finalizer runs early in the sweep, and a cleanup only after it. Until then the old
	// percentage applies to the new live heap, so one that has tripled would get three times the headroom.
	runtime.SetFinalizer(new([32]byte), func(*[32]byte) { PaceCollector() })
}
