// Package monitoring holds Prometheus rules and a Grafana dashboard for a fleet, and their tests.
package monitoring
