package delivery

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// finishedJob has n tasks, each with one attempt and a packed page of 1 KiB.
func finishedJob(b *testing.B, n int) *run {
	const part = 1000
	r, text := newRun(b), strings.Repeat("<p>a page</p>...", 64)
	sum := digest(text)
	check(b, store.PutBytes(b.Context(), r.store, journal.Prefix(job)+"packs/p", []byte(strings.Repeat(text, part))))
	header := http.Header{"Content-Type": {"text/html"}, "Content-Length": {"1024"}, "Date": {noon.Format(http.TimeFormat)}}
	for first := 0; first < n; first += part {
		var (
			listed []journal.Task
			events []journal.Event
		)
		for i := range part {
			t := task(first + i)
			ref := bodies.Ref(fmt.Sprintf("bodies/%x/%s.html %d p %d", t.ID[:1], t.ID, len(text), i*len(text)))
			e := ended(t, tasks.Completed)
			e.Answer = journal.Answer{Status: 200, FetchedAt: noon, Header: header, Body: ref, Size: int64(len(text)), SHA256: sum}
			listed = append(listed, t)
			events = append(events, journal.Event{Attempt: &journal.Attempt{
				ID: t.ID, URL: t.URL, Source: t.Source, Number: 1, At: noon, Worker: "worker-1", Status: 200, Bytes: 1024,
				Verdict: classify.Verdict{Class: classify.OK}, Decision: "complete",
			}}, journal.Event{End: e})
		}
		r.list("list", listed...)
		r.append(events...)
	}
	return r
}

func BenchmarkWrite(b *testing.B) {
	for _, c := range []struct {
		mode  Bodies
		tasks int
	}{{None, 100_000}, {None, 1_000_000}, {WARC, 100_000}, {Files, 20_000}} {
		b.Run(fmt.Sprint(c.mode, "/", c.tasks), func(b *testing.B) {
			r := finishedJob(b, c.tasks)
			for b.Loop() {
				r.dir = b.TempDir()
				r.deliver(Options{Bodies: c.mode})
			}
			b.ReportMetric(float64(b.N*c.tasks)/b.Elapsed().Seconds(), "tasks/s")
		})
	}
}

// BenchmarkDeferred delivers a job on 100,000 sources, of which nothing has been fetched.
func BenchmarkDeferred(b *testing.B) {
	const n, part = 3_000_000, 10_000
	r := newRun(b)
	for first := 0; first < n; first += part {
		listed := make([]journal.Task, part)
		for i := range listed {
			listed[i] = task(first + i)
			listed[i].Line, listed[i].Source = first+i+1, fmt.Sprint("shop", (first+i)%100_000, ".example")
		}
		r.list("list", listed...)
	}
	for b.Loop() {
		r.deliver(Options{Waits: Waits{Default: Wait{Code: "max_time", Reason: "the run reached --max-time"}}})
	}
	b.ReportMetric(float64(b.N*n)/b.Elapsed().Seconds(), "tasks/s")
}

// BenchmarkFinish times what is left for the end of a job whose pages have twenty records each.
func BenchmarkFinish(b *testing.B) {
	const n = 10_000
	r := newRun(b)
	for first := 0; first < n; first += 100 {
		var ends []*journal.End
		for i := first; i < first+100; i++ {
			e := ended(task(i), tasks.Completed)
			for j := range 20 {
				e.Answer.Records = append(e.Answer.Records, fmt.Appendf(nil, `{"name":"Item %d-%d","price":%d.5,"link":"https://shop.example/item-%[2]d"}`, i, j, i))
			}
			ends = append(ends, e)
		}
		r.end(ends...)
	}
	for b.Loop() {
		b.StopTimer()
		d := r.begin(Options{})
		check(b, r.advance(d))
		b.StartTimer()
		_, err := d.Finish(b.Context(), Waits{})
		check(b, err)
	}
}
