package api

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/status"
)

// A Recorder is the part of a scheduler that [Current] needs.
type Recorder interface {
	Flush(ctx context.Context, job string) error
	Waits(ctx context.Context, job string) ([]status.Wait, error)
}

// Current brings a job's record up to date, and returns the options that give its results as they stand.
func Current(ctx context.Context, s Recorder, job string) (delivery.Options, error) {
	// A store that is full still has the record so far.
	if err := s.Flush(ctx, job); err != nil && !errors.Is(err, scheduler.ErrFull) {
		return delivery.Options{}, err
	}
	waits, err := s.Waits(ctx, job)
	return delivery.Options{Waits: delivery.WaitsOf(waits, delivery.Wait{})}, err
}

func (s *server) streamResults(w http.ResponseWriter, r *http.Request) error {
	ctx, job := r.Context(), r.PathValue("job")
	o, err := Current(ctx, s.Scheduler, job)
	if err != nil {
		return err
	}
	return stream(s, w, r, delivery.Results(ctx, s.Store, job, o))
}

func (s *server) listObjects(w http.ResponseWriter, r *http.Request) error {
	own := journal.Prefix(r.PathValue("job"))
	return stream(s, w, r, func(yield func(Object, error) bool) {
		for object, err := range s.Store.Objects(r.Context(), own+r.URL.Query().Get("prefix")) {
			if !yield(Object{strings.TrimPrefix(object.Key, own), object.Size}, err) {
				return
			}
		}
	})
}

// getObject cannot leave the job, since the store refuses a key that climbs.
func (s *server) getObject(w http.ResponseWriter, r *http.Request) error {
	offset, offsetErr := number(r, "offset", 0, 0, unbounded)
	length, lengthErr := number(r, "length", unbounded, 0, unbounded)
	err := cmp.Or(offsetErr, lengthErr)
	if err != nil {
		return err
	}
	var object io.ReadCloser
	if key := journal.Prefix(r.PathValue("job")) + r.PathValue("key"); offset == 0 && length == unbounded {
		object, err = s.Store.Get(r.Context(), key)
	} else {
		object, err = s.Store.GetRange(r.Context(), key, offset, length)
	}
	if err != nil {
		return err
	}
	defer func() { _ = object.Close() }()
	w.Header().Set("Content-Type", "application/octet-stream")
	if file, is := object.(store.FileRange); is {
		err = w.(movingWriter).sendFile(file) // as limit has made it
	} else {
		// A pack has megabytes, and io.Copy's own buffer would take two system calls for each 32 KiB.
		_, err = io.CopyBuffer(w, object, make([]byte, min(length+1, 256<<10)))
	}
	if err != nil {
		s.abort(r, err)
	}
	return nil
}

func (s *server) getStore(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, StoreInfo{strings.TrimSuffix(s.Store.URL("jobs"), "jobs")})
}

// stream answers with a line of JSON for each item.
func stream[T any](s *server, w http.ResponseWriter, r *http.Request, items iter.Seq2[T, error]) error {
	w.Header().Set("Content-Type", "application/x-ndjson")
	buffer, started := bufio.NewWriterSize(w, 64<<10), false
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	for item, err := range items {
		if err != nil && !started {
			return err
		}
		started = true
		if err == nil {
			err = encoder.Encode(item)
		}
		if err != nil {
			s.abort(r, err)
		}
	}
	_ = buffer.Flush()
	return nil
}
