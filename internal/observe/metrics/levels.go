package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/breaker"
)

// A Scheduler says how a fleet stands, or fails if it does not lead.
type Scheduler interface {
	Config() *config.Config
	Fleet(context.Context) (status.Fleet, error)
	Jobs(ctx context.Context, after string, limit int) ([]status.Job, error)
	Source(ctx context.Context, name string) (status.Source, error)
	Troubles(context.Context) ([]status.Trouble, error)
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("heed_"+name, help, labels, nil)
}

var (
	leading       = gauge("scheduler_leading", "1 on the scheduler that leads, 0 on a standby.")
	configRefused = gauge("config_refused", "1 if the latest config was refused, so that an older one is in force.")
	workers       = gauge("workers", "How many workers are running.")
	slots         = gauge("slots", "How many slots the workers have.")
	slotsWanted   = gauge("slots_wanted", "How many workers' slots the fleet could use now.")
	tabsWanted    = gauge("tabs_wanted", "How many browser tabs the fleet could use now.")
	jobsRunning   = gauge("jobs_running", "How many jobs have not finished.")
	jobsAtRisk    = gauge("jobs_at_risk", "How many jobs are forecast to pass their deadline.")
	deferred      = gauge("tasks_deferred", "How many tasks have not ended.")
	stalled       = gauge("stalled", "1 while there is work and the whole fleet can fetch nothing.", "code")
	incidents     = gauge("incidents", "How many incidents are going on.", "source", "kind")
	waiting       = gauge("source_waiting", "1 while a source waits for more than its pace.", "source", "code")
)

// sourceLevels are the gauges of each source that has a label. One that is optional is left out at zero.
var sourceLevels = []struct {
	desc     *prometheus.Desc
	optional bool
	value    func(status.Source) float64
}{
	{gauge("source_pace", "Requests a second that a source may be sent now.", "source"), false,
		func(s status.Source) float64 { return s.Pace }},
	{gauge("source_ceiling", "The most requests a second that a source may be sent: its max_rate.", "source"), false,
		func(s status.Source) float64 { return s.Ceiling }},
	{gauge("source_learned_limit", "Requests a second at which a source was found to push back.", "source"), true,
		func(s status.Source) float64 { return s.LearnedLimit }},
	{gauge("source_concurrency", "How many requests may be in flight.", "source"), false,
		func(s status.Source) float64 { return float64(s.Concurrency) }},
	{gauge("source_in_flight", "How many requests are in flight.", "source"), false,
		func(s status.Source) float64 { return float64(s.InFlight) }},
	{gauge("source_backlog", "How many tasks wait for their turn.", "source"), false,
		func(s status.Source) float64 { return float64(s.Backlog) }},
	{gauge("source_retrying", "How many tasks wait to be retried.", "source"), false,
		func(s status.Source) float64 { return float64(s.Retrying) }},
	{gauge("source_circuit_open", "1 unless a source's circuit is closed.", "source"), false,
		func(s status.Source) float64 { return oneIf(s.Circuit != string(breaker.Closed)) }},
	{gauge("source_retry_budget", "Retries a second that a source may be sent.", "source"), false,
		func(s status.Source) float64 { return s.RetryBudget }},
	{gauge("source_volume_used", "Requests sent within the volume cap's period.", "source"), false,
		func(s status.Source) float64 { return float64(s.VolumeUsed) }},
	{gauge("source_volume_limit", "The volume cap, set or learned.", "source"), true,
		func(s status.Source) float64 { return float64(s.VolumeLimit) }},
}

// Levels is a prometheus.Collector of how things stand. A standby leaves them out rather than say zero.
type Levels struct {
	Scheduler Scheduler
	Counts    *Counts // whose source labels it shares
}

// Describe implements prometheus.Collector.
func (Levels) Describe(to chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{
		leading, configRefused, workers, slots, slotsWanted, tabsWanted, jobsRunning, jobsAtRisk, deferred, stalled, incidents, waiting,
	} {
		to <- d
	}
	for _, level := range sourceLevels {
		to <- level.desc
	}
}

// Collect implements prometheus.Collector.
func (l Levels) Collect(to chan<- prometheus.Metric) {
	ctx, out := context.Background(), sink(to)
	l.Counts.configure(l.Scheduler.Config())
	fleet, err := l.Scheduler.Fleet(ctx)
	out.set(leading, oneIf(err == nil))
	out.set(configRefused, oneIf(fleet.ConfigError != ""))
	if err != nil {
		return
	}
	out.fleet(fleet)
	jobs, jobsErr := l.Scheduler.Jobs(ctx, "", 0)
	troubles, troublesErr := l.Scheduler.Troubles(ctx)
	if jobsErr != nil || troublesErr != nil { // it has just stopped leading
		return
	}
	now := time.Now()
	out.jobs(jobs, now)
	out.troubles(status.Incidents(troubles, jobs, now), l.Counts.sourceLabel)
	for _, name := range l.Counts.labelled() {
		if source, err := l.Scheduler.Source(ctx, name); err == nil {
			out.source(source)
		}
	}
}

type sink chan<- prometheus.Metric

func (to sink) set(d *prometheus.Desc, value float64, labels ...string) {
	to <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
}

func (to sink) fleet(f status.Fleet) {
	total := 0
	for _, w := range f.Workers {
		total += w.Slots
	}
	to.set(workers, float64(len(f.Workers)))
	to.set(slots, float64(total))
	to.set(slotsWanted, float64(f.SlotsWanted))
	to.set(tabsWanted, float64(f.TabsWanted))
}

func (to sink) jobs(jobs []status.Job, now time.Time) {
	var running, atRisk, open float64
	var stall *status.Wait
	for _, j := range jobs {
		if j.State != status.Running {
			continue
		}
		running, open, atRisk = running+1, open+float64(j.Deferred), atRisk+oneIf(j.AtRisk(now))
		if j.Stalled != nil {
			stall = j.Stalled
		}
	}
	to.set(jobsRunning, running)
	to.set(jobsAtRisk, atRisk)
	to.set(deferred, open)
	if stall != nil {
		to.set(stalled, 1, stall.Code)
	}
}

func (to sink) troubles(troubles []status.Trouble, label func(source string) string) {
	type series struct{ source, kind string }
	counts := map[series]float64{}
	for _, t := range troubles {
		counts[series{label(t.Source), t.Kind}]++
	}
	for s, n := range counts {
		to.set(incidents, n, s.source, s.kind)
	}
}

func (to sink) source(s status.Source) {
	for _, level := range sourceLevels {
		if value := level.value(s); value != 0 || !level.optional {
			to.set(level.desc, value, s.Name)
		}
	}
	if s.Wait != nil {
		to.set(waiting, 1, s.Name, s.Wait.Code)
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
