package delivery

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// MemoryFiles are all that the next run needs of a delivery, to find what has changed. Either may be missing.
var MemoryFiles = []string{KnownFile, WatermarksFile}

// AcceptFile, in a baseline, is an empty file that says to take a fall in coverage as true.
const AcceptFile = "accept"

// A Baseline is a delivery's own copy of the memory files that its records are compared with. A delivery
// that has one reports changes each time it is written, whatever has become of the run before it.
type Baseline struct{ dir string }

// BaselineOf returns the baseline of the delivery in dir, which may not exist.
func BaselineOf(dir string) Baseline { return Baseline{filepath.Join(dir, StoreFolder, ".baseline")} }

func (b Baseline) path(name string) string { return filepath.Join(b.dir, name) }

// Exists reports whether the baseline has been set. That of a first run has no files.
func (b Baseline) Exists() bool { return exists(b.dir) }

// IsFirst reports whether the baseline knows no records.
func (b Baseline) IsFirst() bool { return !exists(b.path(KnownFile)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Set takes the baseline from a folder that holds memory files, or from any delivery.
func (b Baseline) Set(from string) error {
	return b.fill(func(dir string) error {
		if err := CopyMemory(dir, from); err != nil {
			return err
		}
		if exists(filepath.Join(from, KnownFile)) || !exists(filepath.Join(from, SummaryFile)) {
			return checkMemory(from)
		}
		return store.WriteFile(filepath.Join(dir, KnownFile), func(to io.Writer) error { return changes.Import(to, pagesIn(from)) })
	})
}

// CopyTo gives the delivery in dir the same baseline, if there is one.
func (b Baseline) CopyTo(dir string) error {
	if !b.Exists() {
		return nil
	}
	twin := BaselineOf(dir)
	if err := twin.fill(func(draft string) error { return CopyMemory(draft, b.dir) }); err != nil || !exists(b.path(AcceptFile)) {
		return err
	}
	return twin.Accept()
}

// fill sets the baseline to the files that write puts into an empty folder.
func (b Baseline) fill(write func(dir string) error) error {
	draft := b.dir + "-draft"
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o777)); err != nil {
		return err
	}
	if err := write(draft); err != nil {
		return err
	}
	if err := os.RemoveAll(b.dir); err != nil {
		return err
	}
	return os.Rename(draft, b.dir)
}

// Accept makes the delivery take a fall in coverage as true.
func (b Baseline) Accept() error { return os.WriteFile(b.path(AcceptFile), nil, 0o666) }

// Marks returns the watermarks that the run starts from.
func (b Baseline) Marks() (changes.Marks, error) { return readMarks(b.dir) }

func readMarks(dir string) (marks changes.Marks, err error) {
	err = readFile(filepath.Join(dir, WatermarksFile), func(from io.Reader) (err error) {
		marks, err = changes.ReadMarks(from)
		return err
	})
	return marks, err
}

// checkMemory refuses damaged memory files before anything is fetched.
func checkMemory(dir string) error {
	_, err := readMarks(dir)
	return errors.Join(err, readFile(filepath.Join(dir, KnownFile), changes.CheckKnown))
}

// CopyMemory copies the memory files that one folder has into another. heed only ever replaces such a
// file whole, so a hard link serves as a copy.
func CopyMemory(to, from string) error {
	for _, name := range MemoryFiles {
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		if os.Link(source, target) == nil {
			continue
		}
		err := readFile(source, func(content io.Reader) error {
			return store.WriteFile(target, func(w io.Writer) error { return copyBody(w, content) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readFile calls read with a file, unless there is none.
func readFile(path string, read func(io.Reader) error) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if err := read(f); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// pagesIn yields the tasks of a delivery, with as much of their rules as its files show.
func pagesIn(dir string) iter.Seq2[*changes.Page, error] {
	return func(yield func(*changes.Page, error) bool) {
		summary, err := ReadSummary(dir)
		if err != nil {
			yield(nil, err)
			return
		}
		kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(summary.Fields)), func(kind string) bool { return kind == "" })
		next, stop := iter.Pull2(readLinesIfAny[Record](filepath.Join(dir, RecordsFile)))
		defer stop()
		record, unread, more := next() // records are in the order of their results
		for r, err := range ReadResults(dir) {
			p := &changes.Page{ID: r.ID, Parent: r.Parent, URL: r.URL, Source: r.Source, Fate: fateOf(&r), Kind: r.Kind, Kinds: kinds}
			for ; more && unread == nil && record.ID == r.ID; record, unread, more = next() {
				p.Records, p.RecordIDs = append(p.Records, record.Data), append(p.RecordIDs, record.Key)
			}
			if len(p.Records) > 0 {
				p.Shape = &journal.Shape{ByID: p.RecordIDs[0] != "", Rows: len(p.Records) > 1 || r.Listing != tasks.ID{}}
				for _, name := range slices.Sorted(maps.Keys(summary.Fields[r.Kind].Values)) {
					p.Shape.Fields = append(p.Shape.Fields, journal.FieldShape{Name: name})
				}
			}
			if err := errors.Join(err, unread); !yield(p, err) || err != nil {
				return
			}
		}
	}
}
