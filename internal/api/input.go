package api

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"net/http"

	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/record/journal"
)

const maxNotices = 20

// addInput takes a list in any form that heed reads.
func (s *server) addInput(w http.ResponseWriter, r *http.Request) error {
	var added Added
	list := input.FromReader("the list", r.Body, input.Options{
		URLColumn: r.URL.Query().Get("url_column"), Sheet: r.URL.Query().Get("sheet"), Encoding: r.URL.Query().Get("encoding"),
		Notice: func(text string) {
			if len(added.Notices) < maxNotices {
				added.Notices = append(added.Notices, text)
			}
		},
	})
	return s.add(w, r, list.Rows(), &added)
}

// addRows takes rows that the client has read from its lists.
func (s *server) addRows(w http.ResponseWriter, r *http.Request) error {
	return s.add(w, r, decodeRows(r.Body), &Added{})
}

func (s *server) add(w http.ResponseWriter, r *http.Request, rows iter.Seq2[journal.Task, error], added *Added) (err error) {
	s.Tracer.Submitted(r.PathValue("job"), r.Header.Get("Traceparent"))
	job, query := r.PathValue("job"), r.URL.Query()
	batch := input.Batch{List: cmp.Or(query.Get("list"), input.NewList())}
	if shard := query.Get("shard"); shard != "" {
		batch.Shard, err = input.ParseShard(shard)
		if err != nil {
			return invalid(err)
		}
	}
	added.Rows, err = input.Stream(r.Context(), s.Scheduler, job, batch, rows)
	if bad, ok := errors.AsType[input.ListError](err); ok {
		return invalid(bad)
	}
	return respond(w, http.StatusOK, added, err)
}

func decodeRows(from io.Reader) iter.Seq2[journal.Task, error] {
	return func(yield func(journal.Task, error) bool) {
		lines := bufio.NewScanner(from)
		lines.Buffer(make([]byte, 64<<10), math.MaxInt32) // the request's own limit bounds a row
		n := 1
		for ; lines.Scan(); n++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			row, err := journal.DecodeTask(lines.Bytes())
			if err != nil {
				yield(journal.Task{}, fmt.Errorf("row %d: %w", n, cmp.Or(lines.Err(), err)))
				return
			}
			if !yield(row, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(journal.Task{}, fmt.Errorf("row %d: %w", n, err))
		}
	}
}
