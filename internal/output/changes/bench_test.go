package changes

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"testing"
)

var benchRecords = flag.Int("records", 10_000_000, "the records of each night in BenchmarkTwoNights")

// BenchmarkTwoNights compares a shop that has a page for each record with the night before, on which one
// price in a hundred differed. It reports all the memory that the process has taken from the system.
func BenchmarkTwoNights(b *testing.B) {
	file := func() *os.File {
		f, err := os.CreateTemp(b.TempDir(), "")
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = f.Close() })
		return f
	}
	night := func(known io.Reader, sale int) (io.Reader, Counts) {
		c := Start(Options{PageScratch: file(), RecordScratch: file()})
		for n := range *benchRecords {
			price := 10
			if n%100 == 0 {
				price -= sale
			}
			data := fmt.Sprintf(`{"sku":"s%d","name":"A product with a name of ordinary length","price":%d}`, n, price)
			if err := c.Add(page(fmt.Sprint(home, "/c/", n/50), fmt.Sprint(home, "/p/", n)).with(productShape, data)); err != nil {
				b.Fatal(err)
			}
		}
		next := file()
		counts, _, err := c.Finish(known, true, Output{Known: next, Change: func(Change) error { return nil }})
		if err != nil {
			b.Fatal(err)
		}
		return bufio.NewReader(io.NewSectionReader(next, 0, 1<<62)), counts
	}
	for b.Loop() {
		known, _ := night(nil, 0)
		if _, counts := night(known, 1); counts.Changed != (*benchRecords+99)/100 || counts.Changed+counts.Unchanged != *benchRecords {
			b.Fatalf("%+v", counts)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
	if memory.Sys > 500e6 {
		b.Errorf("it took %d MB", memory.Sys/1e6)
	}
}
