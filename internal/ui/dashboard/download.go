package dashboard

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/ui/report"
)

const (
	// zipFile is all of a delivery but its bodies.
	zipFile      = "delivery.zip"
	downloadTime = time.Hour
)

var downloads = []string{delivery.ResultsFile, delivery.TableFile, delivery.ChangesTableFile, zipFile}

// download writes a job's delivery, without its bodies, into a temporary folder, and sends one file of it or all.
func (s *server) download(w http.ResponseWriter, r *http.Request) error {
	b, err := s.pressed(w, r, "download")
	if err != nil {
		return err
	}
	if !slices.Contains(downloads, b.File) {
		return errNotFound
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(downloadTime)) // a server with no deadline needs none
	dir, err := os.MkdirTemp("", "heed-download-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	err = s.inTurn(r.Context(), func() error { return s.deliver(r, b, dir) })
	s.logAction(r, b, err)
	if err != nil {
		return err
	}

	protect(w.Header(), "application/octet-stream", inertPolicy)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": b.Job + "-" + b.File}))
	if b.File != zipFile {
		http.ServeFile(w, r, filepath.Join(dir, b.File))
		return nil
	}
	archive := zip.NewWriter(w)
	if archive.AddFS(os.DirFS(dir)) != nil || archive.Close() != nil {
		panic(http.ErrAbortHandler) // so that part of it cannot pass for the whole
	}
	return nil
}

func (s *server) deliver(r *http.Request, b button, dir string) error {
	o, err := s.current(r.Context(), b.Job)
	if err != nil {
		return err
	}
	summary, err := delivery.Write(r.Context(), dir, s.Store, b.Job, o)
	switch {
	case err != nil:
		return err
	case b.File == delivery.ChangesTableFile && summary.RecordChanges == nil:
		return fmt.Errorf("%w: the job is compared with no other, so it has no changes", errNotFound)
	case b.File != zipFile:
		return nil
	}
	return report.Write(r.Context(), dir, s.Store, summary, s.commands(r))
}

// current brings a job's record up to date, and returns the options that give its results as they stand.
func (s *server) current(ctx context.Context, job string) (delivery.Options, error) {
	// A store that is full still has the record so far.
	if err := s.Scheduler.Flush(ctx, job); err != nil && !errors.Is(err, scheduler.ErrFull) {
		return delivery.Options{}, err
	}
	waits, err := s.Scheduler.Waits(ctx, job)
	return delivery.Options{Bodies: delivery.None, BodiesIn: s.Dir, Wait: delivery.WaitsBySource(waits)}, err
}

// inTurn runs a reading of a whole journal. They take turns, so that they leave the scheduler its processor.
func (s *server) inTurn(ctx context.Context, read func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return read()
	case <-ctx.Done():
		return ctx.Err()
	}
}
