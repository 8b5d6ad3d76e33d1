package dashboard

import (
	"net/http"

	"github.com/heed/heed/internal/wire/status"
)

const pageLength = 100

// A listPage is part of a list in the order of names. Next is the name after which it goes on, if it does.
type listPage[T any] struct {
	frame
	Items []T
	Next  string
}

func newListPage[T any](f frame, items []T, name func(T) string) listPage[T] {
	if len(items) <= pageLength {
		return listPage[T]{frame: f, Items: items}
	}
	return listPage[T]{f, items[:pageLength], name(items[pageLength-1])}
}

func (s *server) jobList(w http.ResponseWriter, r *http.Request) error {
	jobs, err := s.Scheduler.Jobs(r.Context(), r.FormValue("after"), pageLength+1)
	if err != nil {
		return err
	}
	return show(w, "jobs", newListPage(s.frame(r, "Jobs"), jobs, func(j status.Job) string { return j.Name }))
}
