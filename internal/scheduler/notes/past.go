package notes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

const (
	// PastFormat is the version of the object that holds the pasts.
	PastFormat = 1
	// MaxPasts is how many sources have their past kept: those that were used last.
	MaxPasts = 2000

	pastKey     = "past.json"
	changesKept = 20
)

// A Past is how local runs last treated a source.
type Past struct {
	Source  string           `json:"source"`
	At      time.Time        `json:"at"`
	Limits  *config.Limits   `json:"limits,omitzero"`   // nil if only an operator has dealt with it
	Changes []journal.Change `json:"changes,omitempty"` // the latest, oldest first
}

// Add puts changes after those that p has, and drops the oldest.
func (p *Past) Add(changes ...journal.Change) {
	p.Changes = append(slices.Clip(p.Changes), changes...)
	p.Changes = p.Changes[max(0, len(p.Changes)-changesKept):]
}

type pasts struct {
	Format  int    `json:"format"`
	Sources []Past `json:"sources"`
}

// ReadPasts returns the pasts by source. A newer format is refused with a *store.FormatError.
func ReadPasts(ctx context.Context, s store.Store) (map[string]Past, error) {
	var stored pasts
	if err := readJSON(ctx, s, pastKey, &stored, &stored.Format, PastFormat); store.Damaged(err) {
		return nil, fmt.Errorf("%w: remove it", err)
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	bySource := make(map[string]Past, len(stored.Sources))
	for _, p := range stored.Sources {
		bySource[p.Source] = p
	}
	return bySource, nil
}

// AddPasts carries the stored pasts on with some newer ones. Of two calls at the same instant, one
// may be lost.
func AddPasts(ctx context.Context, s store.Store, newer []Past) error {
	if len(newer) == 0 {
		return nil
	}
	all, err := ReadPasts(ctx, s)
	if err != nil {
		return err
	}
	for _, next := range newer {
		p := all[next.Source]
		p.Source, p.At, p.Limits = next.Source, next.At, cmp.Or(next.Limits, p.Limits)
		p.Add(next.Changes...)
		all[p.Source] = p
	}
	latest := slices.SortedFunc(maps.Values(all), func(a, b Past) int { return b.At.Compare(a.At) })
	text, err := json.Marshal(pasts{PastFormat, latest[:min(len(latest), MaxPasts)]})
	if err != nil {
		return err
	}
	return store.PutBytes(ctx, s, pastKey, text)
}
