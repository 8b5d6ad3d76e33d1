package delivery

import (
	"bufio"
	"cmp"
	"io"
	"path/filepath"
	"slices"

	"github.com/goccy/go-json"

	"github.com/heed/heed/internal/record/store"
)

// A folder holds the files of a delivery as drafts, until all are written. It remembers the
// first error of any of them, so that callers need check only now and then.
type folder struct {
	dir    string
	files  []*file        // to deliver, in order
	drafts []*store.Draft // of those, and of the scratch files
	err    error
}

// A file is a buffered draft in a folder.
type file struct {
	folder  *folder
	draft   *store.Draft // nil if it could not be made
	buffer  *bufio.Writer
	encoder *json.Encoder
	size    int64
}

// create starts the file with a slash-separated name.
func (f *folder) create(name string) *file {
	created := f.newFile(name)
	f.files = append(f.files, created)
	return created
}

// scratch starts a file that is never delivered.
func (f *folder) scratch() *file { return f.newFile("scratch") }

// newFile leaves any error with the folder.
func (f *folder) newFile(name string) *file {
	created := &file{folder: f}
	created.encoder = json.NewEncoder(created)
	created.encoder.SetEscapeHTML(false)
	draft, err := store.NewDraft(f.path(name))
	if err != nil {
		_ = f.fail(err)
		return created
	}
	f.drafts = append(f.drafts, draft)
	created.draft, created.buffer = draft, bufio.NewWriterSize(draft, 64<<10)
	return created
}

// createFirst is create for a file that the others name, and so must be in place before them.
func (f *folder) createFirst(name string) *file {
	created := f.newFile(name)
	f.files = slices.Insert(f.files, 0, created)
	return created
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

// fail remembers err, if it is the first, and returns the first.
func (f *folder) fail(err error) error {
	f.err = cmp.Or(f.err, err)
	return f.err
}

// commit puts the files in place in order, but none until the drive has taken all of them.
func (f *folder) commit() error {
	for i := 0; i < len(f.files) && f.err == nil; i++ {
		f.err = f.files[i].buffer.Flush()
		if f.err == nil {
			f.err = f.files[i].draft.Sync()
		}
	}
	for i := 0; i < len(f.files) && f.err == nil; i++ {
		if draft := f.files[i].draft; i < len(f.files)-1 {
			f.err = draft.CommitEarly()
		} else {
			f.err = draft.Commit()
		}
	}
	return f.err
}

func (f *folder) discard() {
	for _, draft := range f.drafts {
		draft.Discard()
	}
}

func (f *file) Write(p []byte) (int, error) {
	if f.folder.err != nil {
		return 0, f.folder.err
	}
	n, err := f.buffer.Write(p)
	f.size += int64(n)
	return n, f.folder.fail(err)
}

// add writes a line of JSON.
func (f *file) add(line any) { _ = f.folder.fail(f.encoder.Encode(line)) }

// written reads back all that the file holds so far.
func (f *file) written() (io.Reader, error) {
	if f.folder.err != nil {
		return nil, f.folder.err
	}
	return io.NewSectionReader(f.draft, 0, f.size), f.folder.fail(f.buffer.Flush())
}
