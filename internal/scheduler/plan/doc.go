// Package plan decides everything: which request goes next, when, through which worker and route,
// and what each answer means for its task and its source.
//
// A Planner is a state machine with no clock and no network. Its caller gives it the time, the
// ledger's news and a source of random draws, and takes back tickets, gate settings, journal events
// and notes. Nothing in it is durable: a new one is rebuilt from the journal and the notes.
//
// The rules are in packages below this one. Each owns its state, is told what happened and returns
// a decision, and none of them queues, parks or ends a task:
//
//	origin      robots.txt                      asked by robots.go
//	credential  tokens and logins               asked by login.go
//	route       proxies and sessions            asked by routing.go
//	health      outages, and the circuit        asked by judge.go
//	refusal     private pages and blocks        asked by judge.go
//	frontier    which links become tasks        asked by links.go
//	crowd       which sources share a limit     asked by membership.go
//
// The limits that a ticket waits for are types of this package:
//
//	pacer, volume      a source's own, which gate.go sends to its gate
//	group, membership  those that sources share, each kept by a source that has no tasks
//	tarpits            the workers' slots for sources that have not shown that they answer
//
// This package asks them all in order, and moves the tasks. [Planner.Plan] (release.go, dispatch.go) is the
// way out, and [Planner.Hear] (hear.go, judge.go, settle.go) the way back. state.go has a task's
// states and every move between them.
//
// A Planner is not safe for concurrent use.
package plan
