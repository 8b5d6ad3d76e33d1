// Package bodies stores response bodies and reads them back.
//
// A fleet packs the bodies that arrive together into one object of its store. A local run
// writes each straight to its place in the delivery. Either way a Ref finds the body again.
package bodies

import (
	"context"
	"io"
	"strings"

	"github.com/heed/heed/pkg/tasks"
)

// The folders of a delivery that hold bodies.
const (
	Folder         = "bodies"
	EvidenceFolder = "evidence"
)

// A Body is one response's body, on its way to the store.
type Body struct {
	ID          tasks.ID
	Evidence    bool // the response failed
	ContentType string
	SHA256      string // in hex
	Size        int64
	Reader      io.Reader // not read once Put has returned
}

// A Writer stores bodies. It is safe for concurrent use.
type Writer interface {
	// Put returns once a journal may name the body: it is durable, or will be before that journal is.
	Put(ctx context.Context, job string, b Body) (Ref, error)
}

// path is the body's place in a delivery. The digest in it keeps a second attempt at a task
// from replacing the body that the journal names.
func (b Body) path() string {
	folder, id := Folder, b.ID.String()
	if b.Evidence {
		folder = EvidenceFolder
	}
	return folder + "/" + id[:2] + "/" + id + "-" + b.SHA256[:min(8, len(b.SHA256))] + extension(b.ContentType)
}

// extensions is fixed, so that names are the same on every machine and no site can choose
// one that runs when it is opened.
var extensions = map[string]string{
	"text/html": ".html", "application/xhtml+xml": ".html",
	"application/json": ".json", "text/json": ".json", "application/x-ndjson": ".jsonl",
	"application/xml": ".xml", "text/xml": ".xml",
	"text/csv": ".csv", "text/css": ".css", "text/markdown": ".md",
	"application/pdf": ".pdf", "application/zip": ".zip", "application/gzip": ".gz", "application/x-gzip": ".gz",
	"image/jpeg": ".jpg", "image/png": ".png", "image/gif": ".gif", "image/webp": ".webp",
	"image/avif": ".avif", "image/svg+xml": ".svg",
	"audio/mpeg": ".mp3", "video/mp4": ".mp4",
}

func extension(contentType string) string {
	media, _, _ := strings.Cut(contentType, ";")
	media = strings.ToLower(strings.TrimSpace(media))
	switch ext, known := extensions[media]; {
	case known:
		return ext
	case strings.HasSuffix(media, "+json"):
		return ".json"
	case strings.HasSuffix(media, "+xml"):
		return ".xml"
	case strings.HasPrefix(media, "text/"):
		return ".txt"
	default:
		return ".bin"
	}
}
