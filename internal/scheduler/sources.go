package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heed/heed/internal/wire/status"
)

// sourcesAtOnce is how many sources are described under one hold of the planner's lock.
const sourcesAtOnce = 1000

// SourceNames lists the sources that have work, a note or a place in the config: in no order, and some of them twice.
func (s *Scheduler) SourceNames(context.Context) ([]string, error) {
	return query(s, func(t *term, _ time.Time) ([]string, error) { return t.planner.SourceNames(), nil })
}

// Sources lists sources in the order of their names.
func (s *Scheduler) Sources(ctx context.Context, after string, limit int) ([]status.Source, error) {
	names, err := s.SourceNames(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return s.describe(page(slices.Compact(names), after, limit))
}

// Groups lists the groups of sources that are declared, in use or remembered.
func (s *Scheduler) Groups(ctx context.Context) ([]status.Group, error) {
	var declared map[string][]string
	if c := s.Config(); len(c.GroupNames()) > 0 {
		names, err := s.SourceNames(ctx)
		if err != nil {
			return nil, err
		}
		declared = c.GroupMembers(names) // outside the planner's lock, as there may be a million
	}
	return query(s, func(t *term, now time.Time) ([]status.Group, error) { return t.planner.Groups(now, declared), nil })
}

// Foremost ranks every source, and lists those that an operator would look at first.
func (s *Scheduler) Foremost(ctx context.Context, limit int) (foremost []status.Source, _ error) {
	names, err := s.SourceNames(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	for some := range slices.Chunk(slices.Compact(names), sourcesAtOnce) {
		sources, err := s.describe(some)
		if err != nil {
			return nil, err
		}
		foremost = append(foremost, sources...)
		slices.SortStableFunc(foremost, func(a, b status.Source) int {
			return cmp.Or(cmp.Compare(urgency(b), urgency(a)), cmp.Compare(b.Waiting(), a.Waiting()))
		})
		foremost = foremost[:min(len(foremost), limit)]
	}
	return foremost, nil
}

func urgency(s status.Source) int {
	switch {
	case s.Wait == nil:
		return 0
	case s.Paused(): // it is no incident, and is easily forgotten
		return 3
	case s.Wait.OpenEnded():
		return 2
	}
	return 1
}

func (s *Scheduler) describe(names []string) ([]status.Source, error) {
	return query(s, func(t *term, now time.Time) (sources []status.Source, _ error) {
		for _, name := range names {
			if source, ok := t.planner.Source(now, name); ok {
				sources = append(sources, source)
			}
		}
		return sources, nil
	})
}
