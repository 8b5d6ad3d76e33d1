// Package journal is a job's record in the store: what was asked for, and all that happened.
//
//	names/NAME           marks that the job exists
//	deleting/NAME        marks that it is being deleted
//	jobs/NAME/job.json   the Job
//	jobs/NAME/input/     its rows, in parts
//	jobs/NAME/journal/   its events, in segments
//	jobs/NAME/checkpoints/  its events again, cut down to Steps; only a cache
//	jobs/NAME/claims/    a mark for each unsafe request that may have been sent
//	jobs/NAME/packs/     its bodies; see package bodies
//	jobs/NAME/earlier/   the delivery that it refreshes; see package earlier
//
// Parts and segments are JSON Lines compressed with zstd. They are never changed once written,
// so a job can be read while it runs. A standby, a resume and a delivery all replay them.
// Both are numbered, and the Job says how far the numbers go, so a missing one is always noticed.
package journal
