package dashboard

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
)

// inertPolicy is for what a site wrote.
const inertPolicy = "default-src 'none'; frame-ancestors 'none'; sandbox allow-downloads"

var readable = []string{".html", ".json", ".jsonl", ".xml", ".csv", ".txt"}

// evidence serves what a site sent, in no form that a browser would run or lay out.
func (s *server) evidence(w http.ResponseWriter, r *http.Request) error {
	job, err := s.Scheduler.Job(r.Context(), r.PathValue("job"))
	if err != nil {
		return err
	}
	place, err := bodies.Ref(r.FormValue("ref")).Place(job.Name)
	if err != nil || place.Key == "" && s.Dir == "" || !strings.HasPrefix(place.Path, bodies.EvidenceFolder+"/") {
		return errNotFound
	}
	body, err := bodies.Reader{Store: s.Store, Dir: s.Dir}.Open(r.Context(), place)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: the evidence has been removed", errNotFound)
	} else if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()

	contentType := "text/plain; charset=utf-8"
	if !slices.Contains(readable, path.Ext(place.Path)) {
		contentType = "application/octet-stream"
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(place.Path)}))
	}
	protect(w.Header(), contentType, inertPolicy)
	w.Header().Set("Content-Length", strconv.FormatInt(place.Size, 10)) // by which the client can tell a cut one
	_, _ = io.Copy(w, body)
	return nil
}
