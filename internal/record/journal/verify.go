package journal

import (
	"context"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
)

// Verify reads all of a job's input and journal, one object at a time, and looks for each pack of bodies that
// they name. It fails with a *store.DamageError at the first that is missing, cut or altered.
func Verify(ctx context.Context, from store.Reader, name string) error {
	r, err := Open(ctx, from, name)
	if err != nil {
		return err
	}
	for _, p := range r.Input.parts {
		if _, err := getLines(ctx, from, p.key); err != nil {
			return err
		}
	}
	packs := bodies.NewListing(from, name)
	for _, g := range r.Journal.segments {
		events, err := r.Journal.load(ctx, g)
		if err != nil {
			return err
		}
		for _, ref := range refsIn(events) {
			place, err := ref.Place(name)
			if err != nil || place.Key == "" { // it has no body, or a loose one
				continue
			}
			if err := packs.Check(ctx, place); err != nil {
				return err
			}
		}
	}
	return nil
}

func refsIn(events []Event) (refs []bodies.Ref) {
	for _, e := range events {
		switch {
		case e.Attempt != nil && e.Attempt.Evidence != "":
			refs = append(refs, e.Attempt.Evidence)
		case e.End != nil && e.End.Answer.Screenshot != "":
			refs = append(refs, e.End.Answer.Body, e.End.Answer.Screenshot)
		case e.End != nil:
			refs = append(refs, e.End.Answer.Body)
		}
	}
	return refs
}
