package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Format is the version of the layout that this release reads and writes.
const Format = 1

const formatKey = "format.json"

// A FormatError refuses data that a newer release wrote.
type FormatError struct {
	What         string // the store or the job
	Found, Known int
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("%s is in format %d, and this heed reads up to format %d: upgrade heed (nothing was changed)",
		e.What, e.Found, e.Known)
}

// checkFormat marks a new store with Format, and refuses one that is newer.
func checkFormat(ctx context.Context, s Store) error {
	data, err := ReadAll(ctx, s, formatKey)
	if errors.Is(err, ErrNotFound) {
		err = s.Create(ctx, formatKey, fmt.Appendf(nil, "{\"format\":%d}\n", Format))
		if !errors.Is(err, ErrExists) {
			return err
		}
		data, err = ReadAll(ctx, s, formatKey)
	}
	if err != nil {
		return err
	}
	var mark struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &mark) != nil || mark.Format < 1 {
		return fmt.Errorf("%s names no format: if this is heed's store, remove that file, and it is written again", s.URL(formatKey))
	}
	if mark.Format > Format {
		return &FormatError{What: "the store", Found: mark.Format, Known: Format}
	}
	return nil
}
