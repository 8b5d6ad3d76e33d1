package changes

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/goccy/go-json"
	"github.com/klauspost/compress/zstd"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

// Format is the version of a known file.
const Format = 1

// A knownLine is a line of a known file, which is JSON Lines under zstd. It has one field set. The
// format comes first, and rules come before the records that name them.
type knownLine struct {
	Format int        `json:"format,omitempty"`
	Rules  *rules     `json:"rules,omitempty"`
	Page   *knownPage `json:"page,omitempty"`
	Record *record    `json:"record,omitempty"`
}

// A record is the last that is known of one.
type record struct {
	Rules  int             `json:"rules"` // the number of those that made it
	Task   tasks.ID        `json:"task"`
	Parent tasks.ID        `json:"parent"`
	URL    string          `json:"url"`
	Source string          `json:"source,omitempty"`
	ID     string          `json:"id,omitempty"` // what expect.records.id found
	Data   json.RawMessage `json:"data"`

	Listed      bool `json:"listed,omitempty"` // the user's list names its page
	Watermarked bool `json:"watermarked,omitempty"`

	// These say what was withheld, so that a run which cannot see the record still counts it as lost.
	Faded    []string `json:"faded,omitempty"` // fields whose values in Data are older than the rest
	Vanished bool     `json:"vanished,omitempty"`
}

// A knownPage says what lay behind a task when it was last read. With no flag, nothing did, or it never was read.
type knownPage struct {
	ID      tasks.ID `json:"id"`
	Parent  tasks.ID `json:"parent"`
	Leads   bool     `json:"leads,omitempty"`   // to other tasks
	Rows    bool     `json:"rows,omitempty"`    // it is a list of records, or a sitemap
	Records bool     `json:"records,omitempty"` // it had any
	Later   bool     `json:"later,omitempty"`   // it is a listing's page after the first
}

func (p *knownPage) yields() bool { return p.Leads || p.Records }

// rules are those under which some pages were read. Pages that have the same share one.
type rules struct {
	Number int      `json:"number"`
	Kind   string   `json:"kind,omitempty"`
	Kinds  []string `json:"kinds,omitempty"`
	journal.Shape
}

// A knownWriter writes a known file. Close returns its first error.
type knownWriter struct {
	packed  *zstd.Encoder
	encoder *json.Encoder
	written map[int]bool // the numbers of rules
	err     error
}

func newKnownWriter(to io.Writer) (*knownWriter, error) {
	packed, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	w := &knownWriter{packed: packed, encoder: json.NewEncoder(packed), written: map[int]bool{}}
	w.encoder.SetEscapeHTML(false)
	w.write(knownLine{Format: Format})
	return w, nil
}

func (w *knownWriter) write(line knownLine) {
	if w.err == nil {
		w.err = w.encoder.Encode(&line)
	}
}

func (w *knownWriter) record(r *record, by *rules) {
	if !w.written[by.Number] {
		w.written[by.Number] = true
		w.write(knownLine{Rules: by})
	}
	w.write(knownLine{Record: r})
}

func (w *knownWriter) Close() error { return cmp.Or(w.err, w.packed.Close()) }

// ErrDamaged means that a known file, or a file of watermarks, cannot be read.
var ErrDamaged = errors.New("damaged")

// readKnown calls one of two functions for each page and record of a known file.
func readKnown(from io.Reader, page func(*knownPage) error, rec func(*record, *rules) error) error {
	unpacked, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	lines := bufio.NewScanner(unpacked)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	numbered, number := map[int]*rules{}, 0
	for lines.Scan() {
		number++
		var line knownLine
		err := json.Unmarshal(lines.Bytes(), &line)
		switch {
		case line.Format > Format:
			return &store.FormatError{What: "the file of known records", Found: line.Format, Known: Format}
		case err != nil, number == 1 && line.Format == 0, line.Record != nil && numbered[line.Record.Rules] == nil:
			return fmt.Errorf("%w at line %d", ErrDamaged, number)
		case line.Rules != nil:
			numbered[line.Rules.Number] = line.Rules
		case line.Page != nil:
			err = page(line.Page)
		case line.Record != nil:
			err = rec(line.Record, numbered[line.Record.Rules])
		}
		if err != nil {
			return err
		}
	}
	if lines.Err() != nil || number == 0 {
		return fmt.Errorf("%w: %w", ErrDamaged, cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
	}
	return nil
}

// CheckKnown reads a known file through.
func CheckKnown(from io.Reader) error {
	return readKnown(from, func(*knownPage) error { return nil }, func(*record, *rules) error { return nil })
}
