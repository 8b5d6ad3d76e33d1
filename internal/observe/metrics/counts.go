// Package metrics describes a fleet to Prometheus.
//
// Counts adds up what the scheduler decides, and Levels asks it how things stand at each scrape.
// No label's values grow with the work: a source has a label of its own if the config names it or
// it is among a bounded number of others, and jobs and tasks have none.
package metrics

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/observer"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

var (
	latencyBuckets = []float64{.025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}
	waitBuckets    = []float64{1, 5, 15, 60, 300, 900, 3600}
	attemptBuckets = []float64{1, 2, 3, 4, 5, 8}
)

// Counts is an observer.Observer and a prometheus.Collector. It is safe for concurrent use.
type Counts struct {
	attempts, retries, responses, failures, bytes, records *prometheus.CounterVec
	tasks, exhausted, changes, logins, sessions            *prometheus.CounterVec
	poolAttempts, poolBytes, poolCost                      *prometheus.CounterVec
	duration, retryAfter, needed, poolLatency              *prometheus.HistogramVec
	all                                                    []*prometheus.MetricVec

	// The config is a copy because an observer runs under the planner's lock, and so may not ask
	// the scheduler for anything.
	mu                 sync.Mutex
	config             *config.Config
	sources, locations labelSet
}

// NewCounts returns Counts that are all zero.
func NewCounts(policy *config.Config) *Counts {
	c := &Counts{config: policy, sources: newLabelSet(mostSources), locations: newLabelSet(mostLocations)}
	c.attempts = c.counter("attempts", "Attempts at tasks. The class ok counts valid responses.", "source", "class")
	c.retries = c.counter("retries", "Attempts after a task's first, by their class.", "source", "class")
	c.responses = c.counter("responses", "Attempts that got an answer, by its status or group of statuses.", "source", "status")
	c.failures = c.counter("attempt_failures", "Failed attempts, by class, scope and code.", "source", "class", "scope", "code")
	c.bytes = c.counter("received_bytes", "Bytes received, as on the wire.", "source", "class")
	c.records = c.counter("records", "Valid records. A valid page from which none was extracted counts as one.", "source")
	c.tasks = c.counter("tasks", "Tasks that have ended.", "source", "outcome")
	c.exhausted = c.counter("tasks_exhausted", "Tasks that ran out of attempts or time.", "source", "class")
	c.changes = c.counter("source_changes", "Changes in how a source is treated, such as a pause or a new pace.", "source", "kind")
	c.logins = c.counter("logins", "Refreshes of a credential that worked or were given up.", "source", "result")
	c.sessions = c.counter("sessions", "Sessions begun.", "source", "mode")
	c.duration = c.histogram("attempt_duration_seconds", "How long attempts took, with their redirects.", latencyBuckets, "source")
	c.retryAfter = c.histogram("retry_after_seconds", "The waits that servers asked for.", waitBuckets, "source")
	c.needed = c.histogram("completed_task_attempts", "Which attempt completed a task.", attemptBuckets, "source")

	c.poolAttempts = c.counter("pool_attempts", "Attempts, by pool, session mode and location.", "pool", "mode", "location", "class", "retry")
	c.poolBytes = c.counter("pool_received_bytes", "Bytes received, by pool, session mode and location.", "pool", "mode", "location")
	c.poolCost = c.counter("pool_cost", "What attempts cost at their pool's price.", "pool", "mode", "location")
	c.poolLatency = c.histogram("pool_first_byte_seconds", "The time to an answer's first byte.", latencyBuckets, "pool", "mode", "location")
	return c
}

func (c *Counts) counter(name, help string, labels ...string) *prometheus.CounterVec {
	v := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "heed_" + name + "_total", Help: help}, labels)
	c.all = append(c.all, v.MetricVec)
	return v
}

func (c *Counts) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	v := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "heed_" + name, Help: help, Buckets: buckets}, labels)
	c.all = append(c.all, v.MetricVec)
	return v
}

// Attempted implements observer.Observer.
func (c *Counts) Attempted(a observer.Attempted) {
	source, v, class := c.sourceLabel(a.Source), a.Verdict, string(a.Verdict.Class)
	c.attempts.WithLabelValues(source, class).Inc()
	c.bytes.WithLabelValues(source, class).Add(float64(max(a.Bytes, 0)))
	c.duration.WithLabelValues(source).Observe(a.Duration.Seconds())
	if a.Number > 1 {
		c.retries.WithLabelValues(source, class).Inc()
	}
	if a.Status != 0 {
		c.responses.WithLabelValues(source, statusLabel(a.Status)).Inc()
	}
	if v.Class == classify.OK {
		c.records.WithLabelValues(source).Add(float64(max(a.Records, 1)))
	} else {
		c.failures.WithLabelValues(source, class, string(v.Scope), codeLabel(a.Attempt)).Inc()
	}
	if v.Wait > 0 {
		c.retryAfter.WithLabelValues(source).Observe(v.Wait.Seconds())
	}

	pool, mode, location := poolLabel(a.Route), modeLabel(a.Attempt), c.locationLabel(a.Location)
	c.poolAttempts.WithLabelValues(pool, mode, location, class, strconv.FormatBool(a.Number > 1)).Inc()
	c.poolBytes.WithLabelValues(pool, mode, location).Add(float64(max(a.Bytes, 0)))
	if a.Cost > 0 {
		c.poolCost.WithLabelValues(pool, mode, location).Add(a.Cost)
	}
	if a.Status != 0 {
		c.poolLatency.WithLabelValues(pool, mode, location).Observe(a.Latency.Seconds())
	}
	if a.NewSession {
		c.sessions.WithLabelValues(source, mode).Inc()
	}
}

// Ended implements observer.Observer.
func (c *Counts) Ended(e observer.Ended) {
	source := c.sourceLabel(e.Task.Source)
	c.tasks.WithLabelValues(source, string(e.Outcome)).Inc()
	switch {
	case e.Outcome == tasks.Completed:
		c.needed.WithLabelValues(source).Observe(float64(e.Attempts))
	case e.Exhausted:
		c.exhausted.WithLabelValues(source, string(e.Class)).Inc()
	}
}

// Changed implements observer.Observer.
func (c *Counts) Changed(change journal.Change) {
	source := c.sourceLabel(change.Source)
	c.changes.WithLabelValues(source, change.Kind).Inc()
	switch change.Kind {
	case journal.ChangeLogin:
		c.logins.WithLabelValues(source, "ok").Inc()
	case journal.ChangeAuthFailed:
		c.logins.WithLabelValues(source, "failed").Inc()
	}
}

// Describe implements prometheus.Collector.
func (c *Counts) Describe(to chan<- *prometheus.Desc) {
	for _, v := range c.all {
		v.Describe(to)
	}
}

// Collect implements prometheus.Collector.
func (c *Counts) Collect(to chan<- prometheus.Metric) {
	c.mu.Lock()
	idle := map[string][]string{"source": c.sources.retire(time.Now()), "location": c.locations.retire(time.Now())}
	idle["source"] = slices.DeleteFunc(idle["source"], c.config.Named) // a new config may have named it
	c.mu.Unlock()
	for _, v := range c.all {
		for label, values := range idle {
			for _, value := range values {
				v.DeletePartialMatch(prometheus.Labels{label: value})
			}
		}
		v.Collect(to)
	}
}

func (c *Counts) sourceLabel(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case name == "": // a line that is no URL
		return other
	case c.config.Named(name):
		return name
	}
	return c.sources.label(name, time.Now())
}

func (c *Counts) locationLabel(location string) string {
	if location == "" {
		return "any"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.locations.label(location, time.Now())
}

// configure follows a config that may be new.
func (c *Counts) configure(policy *config.Config) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.config = policy
}

// labelled lists the sources that have a label of their own.
func (c *Counts) labelled() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	names := append(c.config.Names(), c.sources.current(time.Now())...)
	slices.Sort(names)
	return slices.Compact(names)
}
