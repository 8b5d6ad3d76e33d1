package service

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by this much between collections, or by a tenth if that is more.
const (
	headroom      = 64 << 20
	leastPercent  = 10
	smallestHeap  = 4 << 20 // which the runtime also scales by the percentage
	liveHeapBytes = "/gc/heap/live:bytes"
)

// paceCollector sets the garbage collector's target anew after each cycle, unless the user has set
// GOGC. The default, to let the heap double, suits neither end: a worker's heap is small and would be
// collected a hundred times a second, and a scheduler's is large and mostly ids, which cost nothing to scan.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: liveHeapBytes}}
	metrics.Read(sample)
	debug.SetGCPercent(max(leastPercent, int(100*headroom/max(sample[0].Value.Uint64(), smallestHeap))))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
