package local

import (
	"context"
	"slices"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/internal/wire/status"
)

// A State is a fleet that has no job and no worker, to read or change what the state folder holds.
type State struct {
	*Fleet
	pasts      map[string]notes.Past
	configured bool
}

// OpenState opens the state folder. With a nil o.Config, each source has the name and limits that it
// last ran under. The caller must call Stop.
func OpenState(ctx context.Context, o Options) (*State, error) {
	folder, err := openStateFolder(o.StateDir)
	if err != nil {
		return nil, err
	}
	s := &State{configured: o.Config != nil}
	s.pasts, err = notes.ReadPasts(ctx, folder)
	if err != nil {
		return nil, err
	}
	if !s.configured {
		notes, err := Notes(ctx, o.StateDir)
		if err != nil {
			return nil, err
		}
		o.Config = s.lastConfig(notes)
	}
	o.Engine = Builtin
	s.Fleet, err = startWithoutJob(ctx, o, false)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// lastConfig gives the URL of a source that was renamed to its newest name.
func (s *State) lastConfig(notes []plan.Note) *config.Config {
	slices.SortFunc(notes, func(a, b plan.Note) int { return b.At.Compare(a.At) })
	var known []config.Known
	for _, n := range notes {
		source := config.Known{Name: n.Source, Limits: s.pasts[n.Source].Limits}
		source.URL, _ = weburl.Parse(n.URL) // nil if it has none
		if source.URL != nil || source.Limits != nil {
			known = append(known, source)
		}
	}
	return config.FromKnown(known)
}

// Guessed reports whether a source is shown with the default limits, for want of its own.
func (s *State) Guessed(source string) bool { return !s.configured && s.pasts[source].Limits == nil }

// Source says how a source stands, with the changes that runs have made.
func (s *State) Source(ctx context.Context, name string) (status.Source, error) {
	source, err := s.Fleet.Source(ctx, name)
	return s.withPast(source), err
}

// Sources is Source for a page of them, in the order of their names.
func (s *State) Sources(ctx context.Context, after string, limit int) ([]status.Source, error) {
	sources, err := s.Fleet.Sources(ctx, after, limit)
	for i, source := range sources {
		sources[i] = s.withPast(source)
	}
	return sources, err
}

func (s *State) withPast(source status.Source) status.Source {
	past := s.pasts[source.Name]
	past.Add(source.Changes...)
	source.Changes = past.Changes
	return source
}
