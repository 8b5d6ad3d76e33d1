// Package ratelimit finds how fast a source may be asked, and keeps under it.
//
// A [Limiter] holds each source's pace, slots, pause, volume and retry budget in
// Redis, for all who use that Redis. One atomic call, the gate, checks them all,
// and the source's circuit (see package breaker). It needs no scheduler, and is
// safe for concurrent use. It is the gate that heed's workers pass, each under a
// [Lease], so on a fleet's Redis it keeps that fleet's limits.
//
// A [Pace] hands out turns and learns from what comes back. It climbs until the
// source pushes back with throttles, errors or rising latency. It then
// pauses, works out which limiter would have answered so or else measures what
// the source accepted, settles just under that, and probes above it ever more
// rarely. An advertised quota is spread evenly over
// the time it has left. When failures turn out not to follow the load, the cuts
// are undone. A [Window] counts requests for a rolling volume budget.
//
// Those two have no clock, do no I/O and draw no random numbers: the caller
// supplies all three, so equal inputs give equal decisions. They are not safe
// for concurrent use.
package ratelimit
