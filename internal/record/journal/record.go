package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/heed/heed/internal/record/store"
)

// An Extent is how much of a job's input and journal is known to have been stored. Gaps in the numbers
// show a loss in the middle of either; this shows one at the end. It is never changed once made.
type Extent struct {
	// Each part from FirstPart to LastPart was stored. Format 1 could leave gaps before those.
	FirstPart int            `json:"first_part"`
	LastPart  int            `json:"last_part"`
	Batches   map[string]int `json:"batches,omitempty"` // the last of each writer
}

// With returns the extent, grown by what w and in have stored. Any of the three may be nil. If that adds
// nothing, it returns e itself.
func (e *Extent) With(w *Writer, in *Input) *Extent {
	next := &Extent{FirstPart: 1, Batches: map[string]int{}}
	if e != nil {
		next.FirstPart, next.LastPart = e.FirstPart, e.LastPart
		maps.Copy(next.Batches, e.Batches)
	}
	if w != nil {
		next.addBatch(w.written())
	}
	if in != nil {
		next.LastPart = max(next.LastPart, in.lastPart())
	}
	if e != nil && next.LastPart == e.LastPart && maps.Equal(next.Batches, e.Batches) {
		return e
	}
	return next
}

// Union returns what either extent has. Either may be nil.
func (e *Extent) Union(other *Extent) *Extent {
	if e == nil || other == nil {
		return cmp.Or(e, other)
	}
	both := &Extent{FirstPart: e.FirstPart, LastPart: max(e.LastPart, other.LastPart), Batches: map[string]int{}}
	maps.Copy(both.Batches, e.Batches)
	for writer, last := range other.Batches {
		both.addBatch(writer, last)
	}
	return both
}

func (e *Extent) addBatch(writer string, last int) {
	if last > e.Batches[writer] {
		e.Batches[writer] = last
	}
}

// A Record is a job, its journal and its input at one moment, with no object missing. What an object
// holds is checked when it is read.
type Record struct {
	Job     Job // its Extent covers all of the Record
	Journal *Snapshot
	Input   List   // each distinct part once
	Lists   []List // the input as it was given, less any list that only repeats an earlier one
}

// Open lists the record of a job that exists. A loss is a *store.DamageError.
func Open(ctx context.Context, from store.Reader, name string) (*Record, error) {
	job, err := LoadListed(ctx, from, name)
	if err != nil {
		return nil, err
	}
	return job.Open(ctx, from)
}

// LoadListed is LoadJob for a job that is known to exist, so that a missing record is a *store.DamageError.
func LoadListed(ctx context.Context, from store.Reader, name string) (Job, error) {
	job, err := LoadJob(ctx, from, name)
	return job, store.Expected(jobKey(name), err)
}

// Open is the function Open for a job that is loaded already.
func (j Job) Open(ctx context.Context, from store.Reader) (*Record, error) {
	for try := 1; ; try++ {
		// A listing that crosses a merge can miss the journal's end.
		if r, err := j.list(ctx, from); !store.Damaged(err) || try == listings {
			return r, err
		}
	}
}

func (j Job) list(ctx context.Context, from store.Reader) (*Record, error) {
	// The journal first: whatever it mentions is then in the input.
	snapshot, err := TakeSnapshot(ctx, from, j.Name)
	if err != nil {
		return nil, err
	}
	parts, err := listParts(ctx, from, j.Name)
	if err != nil {
		return nil, err
	}
	found := extentOf(parts, snapshot.segments)
	if j.Extent != nil {
		if err := cmp.Or(j.Extent.checkParts(j.Name, parts), found.checkBatches(j.Name, j.Extent.Batches)); err != nil {
			return nil, err
		}
		found.FirstPart = j.Extent.FirstPart
	}
	j.Extent = found
	r := &Record{Job: j, Journal: snapshot}
	r.Input, r.Lists = listsOf(from, parts)
	return r, nil
}

// extentOf starts the input after its last gap.
func extentOf(parts []part, segments []segment) *Extent {
	e := &Extent{FirstPart: 1, Batches: map[string]int{}}
	for _, p := range parts {
		if p.number > e.LastPart+1 {
			e.FirstPart = p.number
		}
		e.LastPart = p.number
	}
	for _, s := range segments {
		e.addBatch(s.writerKey(), s.last)
	}
	return e
}

// checkParts names the first part that a listing lacks: one of the extent's, or one before a later part.
func (e *Extent) checkParts(job string, parts []part) error {
	next, last := e.FirstPart, e.LastPart
	for _, p := range parts {
		last = max(last, p.number)
		if p.number == next {
			next++
		}
	}
	if next <= last {
		return &store.DamageError{Key: fmt.Sprintf("%s%010d-*", inputPrefix(job), next), Err: store.ErrNotFound}
	}
	return nil
}

// checkBatches names the first writer's last batch that lies outside the extent.
func (e *Extent) checkBatches(job string, batches map[string]int) error {
	for _, writer := range slices.Sorted(maps.Keys(batches)) {
		if last := batches[writer]; e.Batches[writer] < last {
			return missingSegment(job, writer, last)
		}
	}
	return nil
}

// CheckCounts takes the counts that reading all of a job's record gave. Format 1 has no Extent, so its only
// evidence of a loss at the end is that the job once had more.
func (j Job) CheckCounts(read Counts) error {
	if j.Format != 1 || read.Discovered >= j.Counts.Discovered && read.Completed >= j.Counts.Completed {
		return nil
	}
	return &store.DamageError{Key: Prefix(j.Name), Err: fmt.Errorf("it holds %d tasks and %d pages, and had %d and %d",
		read.Discovered, read.Completed, j.Counts.Discovered, j.Counts.Completed)}
}

var errForeign = errors.New("heed did not write it, so remove it")
