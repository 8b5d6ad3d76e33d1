package api

import (
	"io"
	"net/http"

	"github.com/heed/heed/internal/output/previous"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
)

const maxEarlier = previous.MaxObject

// putEarlier stores one object of the index of a delivery that a job refreshes. The job must exist,
// so that deleting it removes all that was put here.
func (s *server) putEarlier(w http.ResponseWriter, r *http.Request) error {
	job, index, object := r.PathValue("job"), r.PathValue("index"), r.PathValue("object")
	if journal.ValidName(index) != nil || journal.ValidName(object) != nil {
		return problem(store.ErrBadKey, "an index and its objects have names like those of jobs")
	}
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return invalid(err)
	}
	if _, err := s.Scheduler.Job(r.Context(), job); err != nil {
		return err
	}
	switch err := store.PutBytes(r.Context(), s.Store, previous.Key(job, index, object), data); {
	case store.Full(err):
		return problem(scheduler.ErrFull, "the store has no room for the earlier delivery: %v", err)
	case err != nil:
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
