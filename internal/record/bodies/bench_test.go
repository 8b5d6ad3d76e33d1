package bodies_test

import (
	"bytes"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

func BenchmarkLoose(b *testing.B) { benchmarkWriter(b, bodies.NewLoose(b.TempDir())) }

func BenchmarkPacker(b *testing.B) {
	s, err := store.OpenFolder(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	benchmarkWriter(b, bodies.NewPacker(s))
}

// benchmarkWriter stores 2 KiB pages from 64 goroutines for each core, as a busy worker does.
func benchmarkWriter(b *testing.B, w bodies.Writer) {
	var count atomic.Int64
	page := bytes.Repeat([]byte("x"), 2<<10)
	b.SetParallelism(64)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			n := count.Add(1)
			body := bodies.Body{ID: tasks.ID{byte(n), byte(n >> 8), byte(n >> 16)}, Size: int64(len(page)), Reader: bytes.NewReader(page)}
			if _, err := w.Put(b.Context(), "job", body); err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "pages/s")
}
