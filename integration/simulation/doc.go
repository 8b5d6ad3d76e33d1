// Package simulation runs a whole fleet in one process, in virtual time, and checks the promises of
// docs/architecture.md while faults strike it. It has only tests.
//
// The schedulers, workers, Asynq, Lua scripts and folder store are the real ones. The clock is
// testing/synctest's, Redis is the one that local runs embed, and every connection is in memory.
// CONTRIBUTING.md says how to run it, and what a seed repeats.
package simulation
