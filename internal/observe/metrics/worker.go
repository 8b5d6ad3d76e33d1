package metrics

import "github.com/prometheus/client_golang/prometheus"

// Worker returns the gauges of one worker. All that concerns its requests is counted by the scheduler.
func Worker(slots int, busy func() int) []prometheus.Collector {
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "heed_worker_slots", Help: "How many requests this worker may have in flight."},
			func() float64 { return float64(slots) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "heed_worker_slots_busy", Help: "How many of this worker's slots are in use."},
			func() float64 { return float64(busy()) }),
	}
}
