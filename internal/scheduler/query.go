package scheduler

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heed/heed/internal/wire/status"
)

// query answers from the leader's state, under the planner's lock.
func query[T any](s *Scheduler, answer func(t *term, now time.Time) (T, error)) (value T, err error) {
	t, err := s.leading()
	if err != nil {
		return value, err
	}
	t.look(func(now time.Time) {
		err = ErrNotLeading
		if t.life.Err() == nil { // or its jobs may have been handed back
			value, err = answer(t, now)
		}
	})
	return value, err
}

// page cuts from sorted names at most limit of those after one. A limit of 0 is none.
func page(names []string, after string, limit int) []string {
	from, found := slices.BinarySearch(names, after)
	if found {
		from++
	}
	names = names[from:]
	if limit > 0 && limit < len(names) {
		return names[:limit]
	}
	return names
}

// Job says how a job stands.
func (s *Scheduler) Job(_ context.Context, name string) (status.Job, error) {
	return query(s, func(t *term, now time.Time) (status.Job, error) {
		if t.jobs[name] == nil {
			return status.Job{}, fmt.Errorf("%w: %s", ErrNoJob, name)
		}
		return t.status(now, t.jobs[name]), nil
	})
}

// Jobs lists jobs in the order of their names.
func (s *Scheduler) Jobs(_ context.Context, after string, limit int) ([]status.Job, error) {
	return query(s, func(t *term, now time.Time) (jobs []status.Job, _ error) {
		for _, name := range page(slices.Sorted(maps.Keys(t.jobs)), after, limit) {
			jobs = append(jobs, t.status(now, t.jobs[name]))
		}
		return jobs, nil
	})
}

// Waits says what each of a job's sources is waiting for, leaving out those that wait only for their turn.
func (s *Scheduler) Waits(_ context.Context, name string) ([]status.Wait, error) {
	return query(s, func(t *term, now time.Time) ([]status.Wait, error) {
		switch j := t.jobs[name]; {
		case j == nil:
			return nil, fmt.Errorf("%w: %s", ErrNoJob, name)
		case j.live == nil:
			return nil, nil
		default:
			return t.planner.Waits(now, j.live), nil
		}
	})
}

// Source says how a source stands.
func (s *Scheduler) Source(_ context.Context, name string) (status.Source, error) {
	return query(s, func(t *term, now time.Time) (status.Source, error) {
		source, ok := t.planner.Source(now, name)
		if !ok {
			return source, fmt.Errorf("%w: %s", ErrNoSource, name)
		}
		return source, nil
	})
}

// Fleet describes the workers.
func (s *Scheduler) Fleet(context.Context) (status.Fleet, error) {
	fleet, err := query(s, func(t *term, now time.Time) (status.Fleet, error) { return t.planner.Fleet(now), nil })
	s.update(func() { fleet.ConfigError, fleet.TraceURL = s.configError, s.config.TraceURL })
	return fleet, err
}

// Troubles lists the incidents that are going on.
func (s *Scheduler) Troubles(context.Context) ([]status.Trouble, error) {
	return query(s, func(t *term, now time.Time) ([]status.Trouble, error) { return t.planner.Troubles(now), nil })
}
