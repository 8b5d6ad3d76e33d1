package schedules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heed/heed/internal/base/cron"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

// Format is the version of a schedule's objects in the store:
//
//	schedules/NAME.json                  its record
//	schedule-data/NAME/LIST              its list's rows, under zstd
//	schedule-data/NAME/MEMORY/…          the memory files of its latest job that was compared
const Format = 1

const (
	recordPrefix = "schedules/"
	recordSuffix = ".json"
)

func dataPrefix(name string) string { return "schedule-data/" + name + "/" }

// A record is a schedule as it is stored.
type record struct {
	Format int `json:"format"`
	status.Schedule
	List   string `json:"list"`
	Memory string `json:"memory,omitzero"`
	// Starting says that the latest job has its name, and may not have all its input yet.
	Starting bool `json:"starting,omitzero"`
	// Accept says that the latest job takes a fall in coverage as true.
	Accept bool `json:"accept,omitzero"`

	unreadable error // if set, it has only its name
}

// scheduleAfter sets the next tick.
func (r *record) scheduleAfter(t time.Time) error {
	ticks, err := cron.Parse(r.Cron, r.TZ)
	if err == nil {
		r.Next = ticks.Next(t)
	}
	return err
}

func (r *record) skip(tick time.Time) {
	skipped := status.Skipped{Ticks: 1, Last: tick, Reason: "job " + r.Latest().Name + " was still running"}
	if r.Skipped != nil {
		skipped.Ticks += r.Skipped.Ticks
	}
	r.Skipped = &skipped
}

// unsettled reports whether the latest job has ended since it was last compared. A retry makes it end again.
func (r *record) unsettled(job status.Job) bool {
	return hasEnded(job) && !job.Finished.Equal(r.Latest().Finished)
}

func hasEnded(job status.Job) bool {
	return job.State == status.Finished || job.State == status.Cancelled
}

// records reads and writes the schedules, and keeps a copy of each for looking at. Whoever changes one loads it afresh.
type records struct {
	store store.Store

	mu     sync.Mutex
	copies map[string]record // nil if they have to be read
	edits  int               // how often they have been changed or forgotten
}

func (s *records) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.copies = nil
	s.edits++
}

// all returns the schedules in the order of their names. The caller must not change what they point to.
func (s *records) all(ctx context.Context) ([]record, error) {
	for {
		s.mu.Lock()
		current, edits := s.copies != nil, s.edits
		all := slices.SortedFunc(maps.Values(s.copies), func(a, b record) int { return strings.Compare(a.Name, b.Name) })
		s.mu.Unlock()
		if current {
			return all, nil
		}
		if err := s.reread(ctx, edits); err != nil {
			return nil, err
		}
	}
}

// reread reads every schedule, without the lock, so that a slow store holds up nobody else. What it
// has read is dropped if any was changed meanwhile.
func (s *records) reread(ctx context.Context, edits int) error {
	copies := map[string]record{}
	for key, err := range s.store.List(ctx, recordPrefix) {
		if err != nil {
			return err
		}
		r, err := s.read(ctx, strings.TrimSuffix(strings.TrimPrefix(key, recordPrefix), recordSuffix))
		if err == nil {
			copies[r.Name] = *r
		} else if !errors.Is(err, scheduler.ErrNoSchedule) {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.edits == edits {
		s.copies = copies
	}
	return nil
}

func (s *records) read(ctx context.Context, name string) (*record, error) {
	key := recordPrefix + name + recordSuffix
	text, err := store.ReadAll(ctx, s.store, key)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrBadKey) {
		return nil, fmt.Errorf("%w: %.80s", scheduler.ErrNoSchedule, name)
	} else if err != nil {
		return nil, err
	}
	var r record
	switch err := json.Unmarshal(text, &r); {
	case r.Format > Format:
		r = record{unreadable: &store.FormatError{What: "the schedule " + name, Found: r.Format, Known: Format}}
	case err != nil, r.Name != name:
		r = record{unreadable: fmt.Errorf("%w: %s cannot be read: remove the schedule, and add it again", scheduler.ErrDamaged, key)}
	}
	r.Name = name
	return &r, nil
}

// load reads a schedule that is to be changed.
func (s *records) load(ctx context.Context, name string) (*record, error) {
	r, err := s.read(ctx, name)
	if errors.Is(err, scheduler.ErrNoSchedule) {
		s.note(name, nil)
	}
	if err != nil {
		return nil, err
	}
	s.note(name, r)
	return r, r.unreadable
}

func (s *records) save(ctx context.Context, r *record) error {
	r.Format = Format
	text, err := json.Marshal(r)
	if err == nil {
		err = store.PutBytes(ctx, s.store, recordPrefix+r.Name+recordSuffix, text)
	}
	if err != nil {
		return fmt.Errorf("save the schedule %s: %w", r.Name, err)
	}
	s.note(r.Name, r)
	return nil
}

func (s *records) remove(ctx context.Context, name string) error {
	if err := s.store.Delete(ctx, recordPrefix+name+recordSuffix); err != nil {
		return err
	}
	s.note(name, nil)
	return s.store.DeleteAll(ctx, dataPrefix(name))
}

// note brings the copy of a schedule up to date. r is nil for one that is no more.
func (s *records) note(name string, r *record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.edits++
	switch {
	case s.copies == nil:
	case r == nil:
		delete(s.copies, name)
	default:
		duplicate := *r
		duplicate.Jobs = slices.Clone(r.Jobs)
		s.copies[name] = duplicate
	}
}
