// Package plan decides everything: which request goes next, when, through which worker and route,
// and what each answer means for its task and its source.
//
// A Planner is a state machine with no clock and no network. Its caller gives it the time, the
// ledger's news and a source of random draws, and takes back tickets, gate settings, journal events
// and notes. Nothing in it is durable: a new one is rebuilt from the journal and the notes.
//
// A task that has not ended is in exactly one place:
//
//	a lane          waiting for its first attempt, as a row in the spool
//	front, errands  in memory, and next in line
//	retries         waiting out its backoff
//	a waitlist      parked until robots.txt, a credential or a route is there
//	a flight        released to a worker
//	held            answered, with its verdict open until the source's health is known
//
// A Planner is not safe for concurrent use.
package plan
