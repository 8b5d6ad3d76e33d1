package journal

import (
	"context"
	"slices"
	"strings"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
)

// Holdings says what kind of thing the store holds under a job's name.
type Holdings int

const (
	// Foreign holdings are not heed's to touch.
	Foreign Holdings = iota
	// AJob may have lost objects, its mark among the Names included.
	AJob
	// Remains are those of a deleted job: what an interrupted DeleteJob left, or a worker stored afterwards.
	Remains
)

// Held lists in order the names that have anything in the store, whether Names has them or not.
func Held(ctx context.Context, s store.Store) ([]string, error) {
	names, err := store.Folders(ctx, s, "jobs")
	if err != nil {
		return nil, err
	}
	deleting, err := marked(ctx, s, deletingPrefix)
	if err != nil {
		return nil, err
	}
	names = append(names, deleting...)
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Identify says what is held under a name. With an error, that is Foreign.
func Identify(ctx context.Context, from store.Reader, name string) (Holdings, error) {
	if ValidName(name) != nil {
		return Foreign, nil
	}
	// In this order: a deletion that stopped before it unlisted the job has left it whole.
	for _, mark := range []struct {
		prefix string
		means  Holdings
	}{{namesPrefix, AJob}, {deletingPrefix, Remains}} {
		found, err := store.Has(ctx, from, mark.prefix+name)
		if err != nil {
			return Foreign, err
		}
		if found {
			return mark.means, nil
		}
	}
	return identifyUnmarked(ctx, from, name)
}

func identifyUnmarked(ctx context.Context, from store.Reader, name string) (Holdings, error) {
	found := Remains
	for key, err := range from.List(ctx, Prefix(name)) {
		if err != nil {
			return Foreign, err
		}
		switch top, _, _ := strings.Cut(strings.TrimPrefix(key, Prefix(name)), "/"); top {
		case "job.json", "input", "journal":
			return AJob, nil
		case bodies.PackFolder, "claims", "parts": // what workers write, which is of no use without a record
		default:
			found = Foreign
		}
	}
	return found, nil
}

// Relist puts a job among the Names.
func Relist(ctx context.Context, s store.Store, name string) error {
	return store.PutBytes(ctx, s, namesPrefix+name, nil)
}
