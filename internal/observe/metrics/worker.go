package metrics

import "github.com/prometheus/client_golang/prometheus"

var (
	workerSlots = gauge("worker_slots", "How many requests this worker may have in flight.")
	workerBusy  = gauge("worker_slots_busy", "How many of this worker's slots are in use.")
)

// Worker is the prometheus.Collector of one worker. All that concerns its requests is counted by the scheduler.
type Worker struct {
	Slots int
	Busy  func() int
}

// Describe implements prometheus.Collector.
func (Worker) Describe(to chan<- *prometheus.Desc) {
	to <- workerSlots
	to <- workerBusy
}

// Collect implements prometheus.Collector.
func (w Worker) Collect(to chan<- prometheus.Metric) {
	sink(to).set(workerSlots, float64(w.Slots))
	sink(to).set(workerBusy, float64(w.Busy()))
}
