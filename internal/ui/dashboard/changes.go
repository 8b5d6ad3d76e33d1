package dashboard

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/internal/wire/status"
)

var errNotCompared = fmt.Errorf("%w: the job is compared with no other, so it has no changes", errNotFound)

// isCompared reports whether a job has an earlier run to be compared with. A job gets that before its
// first task, so f keeps the answer from then on.
func (s *server) isCompared(ctx context.Context, job status.Job, f *followed) (bool, error) {
	switch {
	case s.Dir != "":
		return delivery.BaselineOf(s.Dir).Exists(), nil
	case f.compared != nil:
		return *f.compared, nil
	}
	compared, err := delivery.HasBaseline(ctx, s.Store, job.Name)
	if err == nil && job.Discovered > 0 {
		f.compared = &compared
	}
	return compared, err
}

// inScratch calls work with a temporary folder for a delivery. A local run keeps its baseline beside its
// store and not in it, so the folder gets a copy.
func (s *server) inScratch(work func(dir string) error) error {
	dir, err := os.MkdirTemp("", "heed-dashboard-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if s.Dir != "" {
		if err := delivery.BaselineOf(s.Dir).CopyTo(dir); err != nil {
			return err
		}
	}
	return work(dir)
}

type changesPage struct {
	frame
	delivery.Summary
	Changed  view.ChangeList
	Download todo
}

// changes compares a job as it stands with the run before it. That reads the whole record, so its page
// does not refresh itself.
func (s *server) changes(w http.ResponseWriter, r *http.Request) error {
	ctx, job := r.Context(), r.PathValue("job")
	if _, err := s.current(ctx, job); err != nil {
		return err
	}
	p := changesPage{frame: s.stillFrame(r, "Changes in "+job)}
	p.Download.Buttons = p.buttons(downloadButton(job, delivery.ChangesTableFile))
	compare := func(dir string) (err error) {
		p.Summary, err = delivery.Summarize(ctx, dir, s.Store, job)
		if err == nil {
			p.Changed, err = view.ReadChanges(dir, p.Summary)
		}
		return err
	}
	switch err := s.inTurn(ctx, func() error { return s.inScratch(compare) }); {
	case err != nil:
		return err
	case p.RecordChanges == nil:
		return errNotCompared
	}
	return show(w, "comparison", p)
}
