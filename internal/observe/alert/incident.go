package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/heed/heed/internal/record/store"
)

// Format is the version of an incident's object in the store.
const Format = 1

// A subject is what an incident is about. At most one incident of each is open.
type subject struct {
	Kind   string `json:"kind"`
	Source string `json:"source,omitzero"`
	Route  string `json:"route,omitzero"`
	Job    string `json:"job,omitzero"`
	// Created, in Unix microseconds, tells the job from others that have had its name.
	Created int64 `json:"created,omitzero"`
}

// An incident is kept until the hook has heard of its end.
type incident struct {
	Format  int     `json:"format"`
	Subject subject `json:"subject"`
	Alert   Alert   `json:"alert"`
	// Announced is set once the hook has taken Alert.
	Announced bool `json:"announced,omitzero"`
	// Ending is why it is over, or "" while it is open.
	Ending string `json:"ending,omitzero"`

	savedAt time.Time
	unsaved bool
	done    bool // so only its object is left to delete
}

// nextAlert returns the alert that the hook should hear next of this incident.
func (i *incident) nextAlert() (a Alert, ok bool) {
	a = i.Alert
	switch {
	case i.done, i.Announced && i.Ending == "":
		return a, false
	case i.Announced:
		a.Kind, a.Was, a.Reason, a.NextProbe = Recovered, a.Kind, i.Ending, time.Time{}
	}
	a.Text = a.words()
	return a, true
}

// unsent counts the alerts that the hook has yet to hear of this incident.
func (i *incident) unsent() (n int) {
	if !i.done && !i.Announced {
		n++
	}
	if !i.done && i.Ending != "" {
		n++
	}
	return n
}

// An incidentStore is the folder of a store that holds incidents. Each is an object of its own, so local
// runs that share a state folder do not overwrite each other's.
type incidentStore struct {
	store  store.Store
	prefix string
}

// load passes over, and leaves alone, an object that is damaged or in a newer format.
func (s incidentStore) load(ctx context.Context, log *slog.Logger) (incidents []*incident, _ error) {
	for key, err := range s.store.List(ctx, s.prefix) {
		if err != nil {
			return nil, err
		}
		text, err := store.ReadAll(ctx, s.store, key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		if i, err := s.decode(key, text); err != nil {
			log.Warn("passing over an incident", "error", err)
		} else {
			incidents = append(incidents, i)
		}
	}
	return incidents, nil
}

func (s incidentStore) decode(key string, text []byte) (*incident, error) {
	var i incident
	err := json.Unmarshal(text, &i)
	switch {
	case i.Format > Format:
		return nil, &store.FormatError{What: s.store.URL(key), Found: i.Format, Known: Format}
	case err != nil, key != s.key(&i):
		return nil, fmt.Errorf("%s is damaged, so remove it", s.store.URL(key))
	}
	i.savedAt = i.Alert.LastSeen
	return &i, nil
}

func (s incidentStore) save(ctx context.Context, i *incident) error {
	if i.done {
		return s.store.Delete(ctx, s.key(i))
	}
	text, err := json.Marshal(i)
	if err != nil {
		return err
	}
	return store.PutBytes(ctx, s.store, s.key(i), text)
}

func (s incidentStore) key(i *incident) string { return s.prefix + i.Alert.Incident + ".json" }
