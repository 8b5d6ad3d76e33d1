package service_test

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"

	"github.com/heed/heed/internal/app/service"
	"github.com/heed/heed/internal/testkit"
)

func TestTheCollectorsGoalStays64MBAboveTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	service.PaceCollector()
	for _, held := range []int{16 << 20, 256 << 20, 32 << 20} {
		live := make([]byte, held)
		testkit.Eventually(t, "the collector's goal to follow", func() bool {
			samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}}
			runtime.GC()
			metrics.Read(samples)
			room := (samples[0].Value.Uint64() - samples[1].Value.Uint64()) >> 20
			return 56 <= room && room <= 72
		})
		runtime.KeepAlive(live)
	}
}
