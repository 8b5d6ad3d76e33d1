// Package input reads lists of tasks as people and their programs save them:
// text, tables, JSON and workbooks, told apart by their content. A [Feed] carries
// their rows to a scheduler in batches, as they are read, less those of other shards.
//
// A list is streamed in bounded memory. No line is dropped silently: unless it
// is blank or a comment, it becomes a task, a row with a problem, or a notice.
// Neither a problem nor a notice repeats a password or a header's value.
//
// x/text turns bytes into text. It cannot tell UTF-16 without a byte-order mark,
// or a Windows code page, which docs/input.md promises; so those two are told here.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
)

// Options settle what a list's content leaves open. Each applies to the lists
// that have such a thing, so one set serves several lists of mixed forms.
type Options struct {
	// URLColumn is a column's heading or its number from 1, or a JSON field.
	URLColumn string
	// Sheet is a workbook sheet's name or its number from 1.
	Sheet string
	// Encoding, such as "windows-1250", is for text with no byte-order mark.
	Encoding string
	// Notice, if set, is told of each heading skipped and each guess made, in
	// a whole message that names the list.
	Notice func(string)
}

// A List is one source of tasks. It can be read once.
type List struct {
	name    string
	url     string // a URL given as an argument, whose commas never make it a table
	source  io.Reader
	file    *os.File // if the list opened one
	options Options
}

// Open opens a command's argument: a file, "-" for stdin, or a URL, which is a
// list of one.
func Open(arg string, stdin io.Reader, o Options) (*List, error) {
	if arg == "-" {
		return FromReader("standard input", stdin, o), nil
	}
	info, err := os.Stat(arg)
	switch {
	case err != nil && namesURL(arg):
		url, err := readURL(arg)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", excerpt(arg), err)
		}
		return &List{name: weburl.Redact(url), url: url}, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", excerpt(arg), fs.ErrNotExist)
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder: name the lists in it", arg)
	}
	file, err := os.Open(arg)
	if err != nil {
		return nil, err
	}
	return &List{name: arg, source: file, file: file, options: o}, nil
}

// namesURL tells a URL from the name of a file that is missing.
func namesURL(arg string) bool {
	if strings.Contains(arg, "://") {
		return true
	}
	// Top-level domains too, but likelier to be a mistyped file.
	extensions := []string{".md", ".zip"}
	return likenessOf(arg) == bareDomain && !slices.Contains(extensions, filepath.Ext(arg))
}

// FromReader returns the list that r holds. It needs no Close, and leaves r open.
func FromReader(name string, r io.Reader, o Options) *List {
	return &List{name: name, source: r, options: o}
}

// Close releases the file that Open opened.
func (l *List) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

// Rows yields each row as soon as it has been read, with its ID, Task and Line.
// A line that is no task is a row too, with a Problem and its text as the URL.
// An error comes last, and means that the list is unreadable, ambiguous, past a
// limit or empty.
func (l *List) Rows() iter.Seq2[journal.Task, error] {
	return func(yield func(journal.Task, error) bool) {
		p := &parser{Options: l.options, name: l.name, live: isLive(l.source), yield: yield}
		var err error
		if l.url != "" {
			err = p.url(1, l.url, nil)
		} else {
			err = p.read(l.source)
		}
		if err == nil && p.rows == 0 {
			err = errEmpty
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(journal.Task{}, fmt.Errorf("%s: %w", l.name, err))
		}
	}
}

// isLive reports whether reading r may wait on another program.
func isLive(r io.Reader) bool {
	if file, ok := r.(*os.File); ok {
		info, err := file.Stat()
		return err != nil || !info.Mode().IsRegular()
	}
	_, whole := r.(io.Seeker)
	return !whole
}
