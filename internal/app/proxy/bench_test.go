package proxy

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/heed/heed/internal/app/local"
	"github.com/heed/heed/internal/app/service"
	"github.com/heed/heed/internal/testkit"
)

const unlimited = "defaults: {rate: 100000/s, concurrency: 64, robots: ignore}"

// onEachEngine measures a proxy on a private redis-server, and on the engine that needs nothing installed.
func onEachEngine(b *testing.B, measure func(b *testing.B, r *rig, page string)) {
	service.PaceCollector() // as the program does
	for _, engine := range []local.Engine{local.Auto, local.Builtin} {
		b.Run(string(engine), func(b *testing.B) {
			if engine == local.Auto {
				testkit.Need(b, "redis-server")
			}
			site := httptest.NewServer(http.HandlerFunc(testkit.Page))
			b.Cleanup(site.Close)
			measure(b, newRig(b, engine, unlimited, nil), site.URL+"/lamp")
		})
	}
}

func timeGet(b *testing.B, client *http.Client, page string) time.Duration {
	began := time.Now()
	if a := read(must(client.Get(page))); a.status != http.StatusOK { //nolint:bodyclose // read closes it
		b.Errorf("got %+v", a)
	}
	return time.Since(began)
}

// BenchmarkDelay asks for a page through the proxy and directly by turns, and compares the medians.
func BenchmarkDelay(b *testing.B) {
	onEachEngine(b, func(b *testing.B, r *rig, page string) {
		plain := &http.Client{Transport: &http.Transport{}}
		var through, direct []time.Duration
		for b.Loop() {
			through = append(through, timeGet(b, r.client, page))
			direct = append(direct, timeGet(b, plain, page))
		}
		slices.Sort(through)
		slices.Sort(direct)
		added := through[len(through)/2] - direct[len(direct)/2]
		b.ReportMetric(added.Seconds()*1000, "added-ms")
	})
}

// BenchmarkThroughput has 16 clients for each processor ask one source as fast as they are answered.
func BenchmarkThroughput(b *testing.B) {
	onEachEngine(b, func(b *testing.B, r *rig, page string) {
		b.SetParallelism(16)
		b.ResetTimer()
		b.RunParallel(func(clients *testing.PB) {
			for clients.Next() {
				timeGet(b, r.client, page)
			}
		})
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
	})
}
