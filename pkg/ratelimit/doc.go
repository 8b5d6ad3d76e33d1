// Package ratelimit finds how fast a source may be asked, and keeps under it.
//
// A [Pace] hands out turns and learns from what comes back. It climbs until the
// source pushes back with throttles, errors or swelling latency. It then
// pauses, measures what the source accepted, settles just under that, and
// probes above it ever more rarely. An advertised quota is spread evenly over
// the time it has left. When failures turn out not to follow the load, the cuts
// are undone. A [Window] counts requests for a rolling volume budget.
//
// The package has no clock, does no I/O and draws no random numbers: the caller
// supplies all three, so equal inputs give equal decisions. Nothing in it is
// safe for concurrent use.
package ratelimit
