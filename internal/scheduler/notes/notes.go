// Package notes keeps what has been learned of sources: in the state folder for local runs, and in
// the store for a fleet.
//
// Notes are appended as small objects under sources/, and merged now and then. Several runs may
// write at once. The newest note on a source counts, except that a pause is never shortened.
//
// Local runs also leave a Past of each source, in one object. It is for people: no run reads it.
package notes

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heed/heed/internal/base/clock"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler/plan"
)

// Format is the version of a page of notes.
const Format = 1

const (
	prefix = "sources/"

	mergeAfter = 32                  // pages
	noteLife   = 60 * 24 * time.Hour // of a note that holds nothing shut
	listings   = 5                   // tries at reading pages that another run is merging
)

type page struct {
	Format int         `json:"format"`
	Notes  []plan.Note `json:"notes"`
}

// A Memory is one process's view of the notes. It is not safe for concurrent use.
type Memory struct {
	store   store.Store
	notes   map[string]plan.Note
	pages   []string // that notes was read from or written to
	stale   int      // notes in those pages that newer ones have replaced
	damaged []error
}

// Open reads all the notes. A page in a newer format is refused with a *store.FormatError.
func Open(ctx context.Context, s store.Store) (*Memory, error) {
	for try := 1; ; try++ {
		m := &Memory{store: s, notes: map[string]plan.Note{}}
		err := m.read(ctx)
		if err == nil {
			return m, nil
		}
		if !errors.Is(err, store.ErrNotFound) || try == listings {
			return nil, fmt.Errorf("read what is known of sources: %w", err)
		}
	}
}

func (m *Memory) read(ctx context.Context) error {
	for key, err := range m.store.List(ctx, prefix) {
		if err != nil {
			return err
		}
		var p page
		err := readJSON(ctx, m.store, key, &p, &p.Format, Format)
		if store.Damaged(err) {
			m.damaged, p.Notes = append(m.damaged, err), nil
		} else if err != nil {
			return err
		}
		m.pages = append(m.pages, key)
		m.take(p.Notes)
	}
	return nil
}

// readJSON decodes an object, whose format is then in found. That of a newer one need not decode.
func readJSON[T any](ctx context.Context, s store.Store, key string, into *T, found *int, known int) error {
	text, err := store.ReadAll(ctx, s, key)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, into)
	if *found > known {
		return &store.FormatError{What: s.URL(key), Found: *found, Known: known}
	}
	if err != nil {
		return &store.DamageError{Key: s.URL(key), Err: err}
	}
	return nil
}

func (m *Memory) take(notes []plan.Note) {
	for _, n := range notes {
		old, known := m.notes[n.Source]
		if known {
			m.stale++
		}
		if n.At.Before(old.At) {
			n, old = old, n
		}
		n.Pace.PausedUntil = clock.Later(n.Pace.PausedUntil, old.Pace.PausedUntil)
		m.notes[n.Source] = n
	}
}

// Damaged has an error for each page that could not be read. The next merge deletes those.
func (m *Memory) Damaged() []error { return m.damaged }

// Notes returns the newest note on each source.
func (m *Memory) Notes() []plan.Note { return slices.Collect(maps.Values(m.notes)) }

// Save durably adds notes. After an error they may be saved again.
func (m *Memory) Save(ctx context.Context, now time.Time, notes []plan.Note) error {
	if len(notes) == 0 {
		return nil
	}
	m.take(notes)
	merging := len(m.pages) >= mergeAfter && (m.stale >= len(m.notes) || len(m.pages) >= mergeAfter*mergeAfter)
	if merging {
		maps.DeleteFunc(m.notes, func(_ string, n plan.Note) bool {
			return now.Sub(n.At) > noteLife && !n.Suspended && n.Pace.PausedUntil.Before(now)
		})
		notes = m.Notes()
	}
	text, err := json.Marshal(page{Format, notes})
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%s%016x-%s.json", prefix, now.UnixMicro(), strings.ToLower(rand.Text()[:8]))
	if err := store.PutBytes(ctx, m.store, key, text); err != nil {
		return fmt.Errorf("save what is known of sources: %w", err)
	}
	if merging {
		for _, old := range m.pages {
			_ = m.store.Delete(ctx, old) // one that stays is only read again
		}
		m.pages, m.stale = nil, 0
	}
	m.pages = append(m.pages, key)
	return nil
}
