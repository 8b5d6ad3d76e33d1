package dashboard

import (
	"archive/zip"
	"context"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/output/delivery"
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
	return s.inScratch(func(dir string) error {
		err := s.inTurn(r.Context(), func() error { return s.deliver(r, b, dir) })
		s.logAction(r, b, err)
		if err == nil {
			sendFile(w, r, b, dir)
		}
		return err
	})
}

func downloadButton(job, file string) button {
	return button{Action: "download", Label: file, Job: job, File: file}
}

// sendFile sends the file that a button asks for, from the delivery in dir.
func sendFile(w http.ResponseWriter, r *http.Request, b button, dir string) {
	protect(w.Header(), "application/octet-stream", inertPolicy)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": b.Job + "-" + b.File}))
	if b.File != zipFile {
		http.ServeFile(w, r, filepath.Join(dir, b.File))
		return
	}
	archive := zip.NewWriter(w)
	if archive.AddFS(os.DirFS(dir)) != nil || archive.Close() != nil {
		panic(http.ErrAbortHandler) // so that part of it cannot pass for the whole
	}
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
		return errNotCompared
	case b.File != zipFile:
		return nil
	}
	if err := os.RemoveAll(filepath.Join(dir, delivery.StoreFolder)); err != nil { // the baseline is no part of the download
		return err
	}
	return report.Write(r.Context(), dir, s.Store, summary, s.commands(r))
}

// current brings a job's record up to date, and returns the options that give its results as they stand.
func (s *server) current(ctx context.Context, job string) (delivery.Options, error) {
	o, err := api.Current(ctx, s.Scheduler, job)
	o.Bodies, o.BodiesIn = delivery.None, s.Dir
	return o, err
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
