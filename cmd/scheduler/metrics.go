package main

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heed/heed/internal/scheduler"
)

var (
	slotsWanted = prometheus.NewDesc("heed_slots_wanted", "How many workers' slots the fleet could use now.", nil, nil)
	tabsWanted  = prometheus.NewDesc("heed_tabs_wanted", "How many browser tabs the fleet could use now.", nil, nil)
	leading     = prometheus.NewDesc("heed_scheduler_leading", "1 on the scheduler that leads, 0 on a standby.", nil, nil)
)

// demand reports what to scale workers on. A standby leaves it out rather than say zero.
type demand struct{ scheduler *scheduler.Scheduler }

func (demand) Describe(to chan<- *prometheus.Desc) {
	to <- slotsWanted
	to <- tabsWanted
	to <- leading
}

func (d demand) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var leads float64
	if fleet, err := d.scheduler.Fleet(ctx); err == nil {
		leads = 1
		to <- prometheus.MustNewConstMetric(slotsWanted, prometheus.GaugeValue, float64(fleet.SlotsWanted))
		to <- prometheus.MustNewConstMetric(tabsWanted, prometheus.GaugeValue, float64(fleet.TabsWanted))
	}
	to <- prometheus.MustNewConstMetric(leading, prometheus.GaugeValue, leads)
}
