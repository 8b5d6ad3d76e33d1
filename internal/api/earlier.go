package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/output/previous"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
)

const maxEarlier = previous.MaxObject

// putEarlier stores one object of the index of a delivery that a job refreshes.
func (s *server) putEarlier(w http.ResponseWriter, r *http.Request) error {
	job, index, object := r.PathValue("job"), r.PathValue("index"), r.PathValue("object")
	if journal.ValidName(index) != nil || journal.ValidName(object) != nil {
		return problem(store.ErrBadKey, "an index and its objects have names like those of jobs")
	}
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return invalid(err)
	}
	return s.putObject(w, r, previous.Key(job, index, object), bytes.NewReader(data), int64(len(data)))
}

// putBaseline stores one object of what a job's records are compared with.
func (s *server) putBaseline(w http.ResponseWriter, r *http.Request) error {
	switch object := r.PathValue("object"); {
	case !delivery.IsBaselineObject(object):
		return problem(store.ErrBadKey, "a baseline has no object named %.40q", object)
	case r.ContentLength < 0:
		return invalid(errors.New("the request needs a Content-Length"))
	default:
		return s.putObject(w, r, delivery.BaselinePrefix(r.PathValue("job"))+object, r.Body, r.ContentLength)
	}
}

// putObject needs the job to exist, so that deleting it removes all that was put here.
func (s *server) putObject(w http.ResponseWriter, r *http.Request, key string, content io.Reader, size int64) error {
	if _, err := s.Scheduler.Job(r.Context(), r.PathValue("job")); err != nil {
		return err
	}
	err := s.Store.Put(r.Context(), key, content, size)
	if store.Full(err) {
		return problem(scheduler.ErrFull, "the store has no room for the earlier delivery: %v", err)
	}
	return acknowledge(w, err)
}
