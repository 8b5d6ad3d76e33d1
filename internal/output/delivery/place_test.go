package delivery

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nlnwa/gowarc/v3"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
)

var pages = []string{"<p>caf\xe9</p>", "", "\r\n\r\nWARC/1.1\r\n", strings.Repeat("large ", bodies.Large/5), "from a 304"}

// fetchPages completes a task for each of pages, and then fails one in a browser.
func fetchPages(r *run) {
	for n, text := range pages {
		e := r.answered(task(n), 200, text)
		e.Answer.Header["Content-Encoding"], e.Answer.Header["Content-Length"] = []string{"gzip"}, []string{"1"}
		if n == len(pages)-1 {
			e.Answer.Status, e.Answer.Unchanged = 304, true
		}
		r.end(e)
	}
	e := r.answered(task(99), 403, "denied")
	e.Answer.Screenshot = r.put(e.Task, true, "image/png", "picture")
	r.append(journal.Event{Attempt: &journal.Attempt{ID: e.Task.ID, Number: 1, Evidence: e.Answer.Body}}, journal.Event{End: e})
}

func TestBodies(t *testing.T) {
	runs := map[string]func(*testing.T) *run{
		"packed": func(t *testing.T) *run { return newRun(t) },
		"loose": func(t *testing.T) *run {
			r := newRun(t)
			r.bodies = bodies.NewLoose(r.dir)
			return r
		},
		"s3": func(t *testing.T) *run {
			s, err := store.Open(t.Context(), storetest.S3(t, nil))
			check(t, err)
			return newRunIn(t, s)
		},
	}
	for kind, start := range runs {
		for _, mode := range []Bodies{Files, WARC, None} {
			t.Run(kind+" as "+string(mode), func(t *testing.T) {
				r := start(t)
				fetchPages(r)
				r.deliver(Options{Bodies: mode})
				results := lines[Result](r, ResultsFile)
				for n, want := range pages {
					line := results[n]
					if got := r.body(line); got != want || line.SHA256 != digest(want) || line.Evidence != "" {
						t.Errorf("%s holds %.30q, want %.30q", line.Body, got, want)
					}
					if strings.HasSuffix(line.Body, ".warc.gz") != (mode == WARC) || strings.Contains(line.Body, "://") != (mode == None && kind != "loose") {
						t.Errorf("a body is at %s", line.Body)
					}
				}
				failed := results[len(pages)]
				if failed.Body != "" || r.follow(failed.Evidence) != "denied" || r.follow(failed.Screenshot) != "picture" ||
					lines[Attempt](r, AttemptsFile)[0].Evidence != failed.Evidence {
					t.Errorf("the failed task is %+v", failed)
				}
			})
		}
	}
}

// body finds a result's body as docs/delivery.md says to.
func (r *run) body(line Result) string {
	switch {
	case line.BodyOffset == nil:
		return r.read(line.Body)
	case strings.Contains(line.Body, "://"):
		return r.follow(fmt.Sprintf("%s#offset=%d&length=%d", line.Body, *line.BodyOffset, *line.BodyLength))
	}
	records := readWARC(r, r.read(line.Body)[*line.BodyOffset:][:*line.BodyLength])
	if len(records) != 1 || records[0].url != line.URL {
		r.Fatalf("%d records at the offset of %s", len(records), line.URL)
	}
	return records[0].payload
}

// follow reads a path in the delivery, or a part of an object in the store.
func (r *run) follow(place string) string {
	url, part, stored := strings.Cut(place, "#")
	if !stored {
		return r.read(place)
	}
	var offset, length int
	_, err := fmt.Sscanf(part, "offset=%d&length=%d", &offset, &length)
	check(r, err)
	data, err := store.ReadAll(r.Context(), r.store, strings.TrimPrefix(strings.TrimPrefix(url, r.store.URL("")), "/"))
	check(r, err)
	return string(data[offset:][:length])
}

type warcRecord struct{ kind, id, url, payload string }

// readWARC reads with another project's library, which checks the syntax, lengths and digests.
func readWARC(t testing.TB, file string) (records []warcRecord) {
	reader, err := gowarc.NewWarcFileReaderFromStream(strings.NewReader(file), 0, gowarc.WithStrictValidation(), gowarc.WithBufferTmpDir(t.TempDir()))
	check(t, err)
	defer func() { _ = reader.Close() }()
	for record, err := range reader.Records() {
		check(t, errors.Join(append(record.Validation, err)...))
		w := record.WarcRecord
		got := warcRecord{kind: w.Type().String(), id: w.RecordId(), url: w.WarcHeader().Get(gowarc.WarcTargetURI)}
		if w.Type() == gowarc.Response {
			block, err := w.Block().RawBytes()
			check(t, err)
			response, err := http.ReadResponse(bufio.NewReader(block), nil)
			check(t, err)
			payload, err := io.ReadAll(response.Body)
			check(t, errors.Join(err, response.Body.Close()))
			if got.payload = string(payload); response.Header.Get("Content-Encoding") != "" {
				t.Error("a decoded body is labelled as encoded")
			}
		}
		check(t, record.Close())
		records = append(records, got)
	}
	return records
}

func TestWARCOnlyGrows(t *testing.T) {
	const name = "bodies/00000.warc.gz"
	r := newRun(t)
	fetchPages(r)
	r.deliver(Options{Bodies: WARC})
	first := r.read(name)
	r.end(r.answered(task(50), 200, "later"))
	r.deliver(Options{Bodies: WARC})
	if !strings.HasPrefix(r.read(name), first) {
		t.Error("the offsets of the first delivery no longer hold")
	}
	records, ids := readWARC(t, r.read(name)), map[string]bool{}
	for _, record := range records {
		ids[record.id] = true
	}
	if len(ids) != len(pages)+2 || records[0].kind != "warcinfo" || records[len(records)-1].payload != "later" {
		t.Errorf("%d records with %d ids, starting with %s", len(records), len(ids), records[0].kind)
	}
}

func TestDeliveryAfterACrash(t *testing.T) {
	r := newRun(t)
	r.end(r.answered(task(1), 200, "the whole page"))
	r.deliver(Options{})
	body := lines[Result](r, ResultsFile)[0].Body
	draft, err := store.NewDraft(filepath.Join(r.dir, ResultsFile))
	check(t, err)
	check(t, errors.Join(draft.Close(), os.Truncate(filepath.Join(r.dir, body), 3)))

	r.deliver(Options{})
	if _, err := os.Stat(draft.Name()); err == nil || r.read(body) != "the whole page" {
		t.Errorf("the draft: %v; the body: %q", err, r.read(body))
	}
}

func TestLostBodyFailsTheDelivery(t *testing.T) {
	r := newRun(t)
	r.end(r.answered(task(1), 200, "page"))
	check(t, r.store.DeleteAll(t.Context(), journal.Prefix(job)+"packs/"))
	for _, mode := range []Bodies{Files, WARC} {
		_, err := Write(t.Context(), r.dir, r.store, job, Options{Bodies: mode})
		if files := storetest.Files(t, r.dir); !errors.Is(err, store.ErrNotFound) || len(files) > 0 {
			t.Errorf("%s: %v, leaving %v", mode, err, files)
		}
	}
}
