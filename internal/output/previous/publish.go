package previous

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// A Delivery is a folder that can be refreshed.
type Delivery struct {
	dir  string
	name string
}

// Open reads the delivery in dir through, and refuses one that is damaged or came without its bodies.
func Open(dir string) (*Delivery, error) {
	sum := sha256.New()
	_, noFolder := os.Stat(filepath.Join(dir, bodies.Folder))
	named, delivered := false, false
	for r, err := range delivery.ReadResults(dir) {
		if err != nil {
			return nil, err
		}
		if r.Outcome == tasks.Completed && r.Body != "" {
			p := placeOf(r)
			named, delivered = true, delivered || noFolder == nil && p.inside()
			_, _ = fmt.Fprintln(sum, r.ID, r.SHA256, r.FetchedAt.UnixNano(), p)
		}
	}
	if named && !delivered {
		return nil, fmt.Errorf("the delivery in %s has no bodies, and an unchanged page needs its own: write it again with --bodies files or warc", dir)
	}
	return &Delivery{dir: dir, name: fmt.Sprintf("%x", sum.Sum(nil)[:12])}, nil
}

func placeOf(r delivery.Result) place {
	if r.BodyOffset == nil || r.BodyLength == nil {
		return place{Path: r.Body}
	}
	return place{r.Body, *r.BodyOffset, *r.BodyLength}
}

// Name is the name of the delivery's index. It follows from the content, wherever the folder is.
func (d *Delivery) Name() string { return d.name }

// Published reports whether a job already has the whole index.
func (d *Delivery) Published(ctx context.Context, from store.Reader, job string) (bool, error) {
	return store.Has(ctx, from, Key(job, d.name, manifestName))
}

// AnyReusable reports whether any of a job's results could be asked for conditionally.
func AnyReusable(results iter.Seq2[delivery.Result, error]) (bool, error) {
	for r, err := range results {
		if err != nil || r.Outcome == tasks.Completed && lasting(r) != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// A Target is where an index goes.
type Target struct {
	// Put stores one object of the index, at its Key.
	Put func(object string, data []byte) error
	// Remote says that the workers cannot read the delivery's folder, so the bodies go too.
	Remote bool
}

// A Tally counts the completed pages of a delivery.
type Tally struct {
	Indexed int // can be asked for conditionally
	Plain   int // have no validator, or none that can be used
	Lost    int // have one, and a body that is missing or was found damaged
}

// Publish writes the index. If it fails, it is safe to call again.
func (d *Delivery) Publish(ctx context.Context, to Target) (tally Tally, err error) {
	stream := &streamWriter{put: to.Put}
	var table []slot
	for r, err := range delivery.ReadResults(d.dir) {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return tally, err
		}
		if r.Outcome != tasks.Completed {
			continue
		}
		e := entry{URL: cmp.Or(r.FinalURL, r.URL), Header: lasting(r), SHA256: r.SHA256, Place: placeOf(r)}
		if r.Lastmod != "" {
			e.Lastmod, e.FetchedAt = r.Lastmod, r.FetchedAt
		}
		switch {
		case e.Header == nil, r.Body == "", r.Status != http.StatusOK && r.Status != http.StatusNotModified:
			tally.Plain++
		case !d.holds(e, to.Remote):
			tally.Lost++
		default:
			tally.Indexed++
			offset := stream.written
			if err := d.writeRecord(stream, e, to.Remote); err != nil {
				return tally, err
			}
			table = append(table, slot{r.ID, offset, stream.written - offset})
		}
	}
	return tally, finish(stream, table)
}

// holds reports whether a body is there. One that is to be sent is also read, so that nothing but
// what the delivery names leaves this machine. A worker checks each before it counts on it.
func (d *Delivery) holds(e entry, whole bool) bool {
	if whole {
		return d.copyBody(io.Discard, e) == nil
	}
	_, err := e.Place.file(d.dir)
	return err == nil
}

func (d *Delivery) copyBody(to io.Writer, e entry) error {
	body, err := e.Place.open(d.dir, e.SHA256)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	_, err = io.Copy(to, body)
	return err
}

func (d *Delivery) writeRecord(to io.Writer, e entry, withBody bool) error {
	line := e
	if withBody {
		line.Place = place{}
	}
	if err := json.NewEncoder(to).Encode(line); err != nil || !withBody {
		return err
	}
	return d.copyBody(to, e)
}

// finish writes the table, and then the manifest that makes it all visible.
func finish(stream *streamWriter, table []slot) error {
	slices.SortFunc(table, func(a, b slot) int { return bytes.Compare(a.id[:], b.id[:]) })
	m := manifest{Format: format, Table: stream.written, Slots: len(table)}
	var encoded []byte
	for part := range slices.Chunk(table, partSlots) {
		m.Firsts, encoded = append(m.Firsts, part[0].id), encoded[:0]
		for _, s := range part {
			encoded = s.append(encoded)
		}
		if _, err := stream.Write(encoded); err != nil {
			return err
		}
	}
	if err := stream.flush(); err != nil {
		return err
	}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return stream.put(manifestName, text)
}
