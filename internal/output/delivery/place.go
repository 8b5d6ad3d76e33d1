package delivery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// An attachment is a stored body that a line names.
type attachment struct {
	ref   bodies.Ref
	field *string // which is to say where it is
	of    *Result // set only for the body of a completed task
}

// attachments yields the entry's body or evidence, and its screenshot.
func (e entry) attachments(yield func(attachment) bool) {
	var all [2]attachment
	switch r := e.result; {
	case e.attempt != nil:
		all[0] = attachment{ref: e.attempt.Ref, field: &e.attempt.Evidence}
	case r != nil && r.Outcome == tasks.Completed:
		all = [2]attachment{{r.Ref, &r.Body, r}, {ref: r.screenshot, field: &r.Screenshot}}
	case r != nil:
		all = [2]attachment{{ref: r.Ref, field: &r.Evidence}, {ref: r.screenshot, field: &r.Screenshot}}
	}
	for _, a := range all {
		if a.ref != "" && !yield(a) {
			return
		}
	}
}

// A linker points entries at their bodies, where those already are.
type linker struct {
	job string
	url func(key string) string
}

func newLinker(from store.Reader, job string, o Options) linker {
	if o.URL != nil {
		return linker{job, o.URL}
	}
	if s, ok := from.(store.Store); ok {
		return linker{job, s.URL}
	}
	return linker{job, func(key string) string { return key }}
}

func (l linker) link(e entry) error {
	for a := range e.attachments {
		place, err := a.ref.Place(l.job)
		if err != nil {
			return err
		}
		l.point(a, place)
	}
	return nil
}

func (l linker) point(a attachment, p bodies.Place) {
	switch {
	case p.Key == "":
		*a.field = p.Path
	case a.of != nil:
		*a.field, a.of.BodyOffset, a.of.BodyLength = l.url(p.Key), new(p.Offset), new(p.Size)
	default:
		*a.field = fmt.Sprintf("%s#offset=%d&length=%d", l.url(p.Key), p.Offset, p.Size)
	}
}

// A placer brings bodies into a delivery, and notes in each entry where its own is.
type placer struct {
	linker
	mode     Bodies
	out      *folder
	from     bodies.Reader
	archive  archive
	namer    namer
	manifest *manifest
	// resumed says that an earlier delivery may have brought some of the bodies.
	resumed bool
}

func newPlacer(out *folder, from bodies.Reader, job string, o Options) *placer {
	return &placer{
		linker: newLinker(from.Store, job, o), mode: o.Bodies, out: out, from: from, archive: archive{out: out, from: from},
		manifest: &manifest{lines: out.scratch(), from: from, job: job},
		resumed:  exists(out.path(bodies.Folder)) || exists(out.path(bodies.EvidenceFolder)),
	}
}

func (p *placer) place(ctx context.Context, batch []entry) error {
	var (
		missing []bodies.Place
		members []member
		targets []string            // where each of missing goes
		wanted  = map[string]bool{} // a failed task and its last attempt share their evidence
	)
	for _, e := range batch {
		for a := range e.attachments {
			place, err := a.ref.Place(p.job)
			if err != nil {
				return err
			}
			switch {
			case p.mode == None:
				p.point(a, place)
			case p.mode == WARC && a.of != nil:
				members = append(members, member{result: a.of, place: place})
			case p.mode == Named && a.of != nil:
				*a.field = p.namer.name(a.of, place.Path)
				if !p.resumed || !hasDigest(p.out.path(*a.field), a.of.SHA256) {
					missing, targets = append(missing, place), append(targets, *a.field)
				}
			default:
				*a.field = place.Path
				if place.Key != "" && !wanted[place.Path] && !p.holds(place) {
					wanted[place.Path] = true
					missing, targets = append(missing, place), append(targets, place.Path)
				}
			}
			p.note(a, place)
		}
	}
	err := p.from.Each(ctx, missing, func(i int, body io.Reader) error {
		return writeBody(p.out.path(targets[i]), body)
	})
	if err != nil {
		return err
	}
	return p.archive.add(ctx, members)
}

// note puts into the manifest what an attachment's line relies on. Evidence in a file is the user's to delete.
func (p *placer) note(a attachment, place bodies.Place) {
	packed, isBody := place.Key != "", a.of != nil
	if packed && p.mode == None {
		p.manifest.addPack(place)
	}
	if !packed && isBody {
		p.manifest.add(looseBody, place.Path, place.Size)
	}
	copied := p.mode == Named || packed && p.mode != None && p.mode != WARC
	if copied && isBody {
		p.manifest.add(copiedBody, *a.field, place.Size)
	}
}

// holds reports whether an earlier delivery brought the body. Its name has its digest,
// and its size shows whether the copy was finished.
func (p *placer) holds(place bodies.Place) bool {
	if !p.resumed {
		return false
	}
	info, err := os.Stat(p.out.path(place.Path))
	return err == nil && info.Size() == place.Size
}

// writeBody needs no draft: no line names the file yet, and the store can give it again.
func writeBody(path string, body io.Reader) error {
	// O_NONBLOCK means nothing for a file, but spares Go four system calls to set it and take it back.
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC | syscall.O_NONBLOCK
	f, err := os.OpenFile(path, flags, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		f, err = os.OpenFile(path, flags, 0o666)
	}
	if err != nil {
		return err
	}
	err = errors.Join(copyBody(f, body), f.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// copyBody is io.Copy without a new buffer for each of millions of small bodies.
func copyBody(to io.Writer, body io.Reader) error {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, body, buffer[:]) // a bare Writer, or the buffer goes unused
	return err
}
