// Package tabular writes records as tables: CSV for a spreadsheet, and typed Parquet for a database.
//
// A table's columns are known only once all its records have been seen. So a [Set] is first shown each
// record, and then writes every table in one more pass over records.jsonl.
package tabular

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/record/journal"
)

// Formats are the kinds of table to write. The zero value is CSV alone.
type Formats struct{ NoCSV, Parquet bool }

// ParseFormats reads the value of --records.
func ParseFormats(text string) (Formats, error) {
	f := Formats{NoCSV: true}
	for name := range strings.SplitSeq(text, ",") {
		switch strings.TrimSpace(name) {
		case "csv":
			f.NoCSV = false
		case "parquet":
			f.Parquet = true
		default:
			return Formats{}, fmt.Errorf("want csv, parquet or csv,parquet, not %.40q; records.jsonl is always written", text)
		}
	}
	return f, nil
}

// FormatsOf returns the formats that tables with these file names are in.
func FormatsOf(names []string) Formats {
	has := func(extension string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, extension) })
	}
	return Formats{NoCSV: has(".parquet") && !has(".csv"), Parquet: has(".parquet")}
}

// A Set is the tables of one delivery: one of all its records, and one for each kind of page.
type Set struct {
	formats Formats
	all     *columns
	kinds   []*columns
	byKind  map[string]*columns // in lower case, since two sources' kinds must not differ only so in a file's name
}

// columns are those of one table.
type columns struct {
	kind       string // "" for the table of all records
	withKind   bool   // it has a column for each record's kind
	meta, data names
	// For Parquet:
	metaTypes, dataTypes *column
}

// NewSet returns a Set that has seen no record.
func NewSet(f Formats) *Set {
	return &Set{formats: f, all: newColumns(""), byKind: map[string]*columns{}}
}

func newColumns(kind string) *columns {
	return &columns{kind: kind, metaTypes: newRow(), dataTypes: newRow()}
}

// of yields the tables that hold a kind's records.
func (s *Set) of(kind string) iter.Seq[*columns] {
	return func(yield func(*columns) bool) {
		if !yield(s.all) || kind == "" {
			return
		}
		own := s.byKind[strings.ToLower(kind)]
		if own == nil {
			own = newColumns(strings.Clone(kind))
			s.kinds, s.byKind[strings.ToLower(own.kind)], s.all.withKind = append(s.kinds, own), own, true
		}
		yield(own)
	}
}

// Declare gives a kind's tables the columns that its rules name, so that they are the same on a day
// when no record has one of them, or every price is whole.
func (s *Set) Declare(kind string, fields []journal.FieldShape) {
	for c := range s.of(kind) {
		for _, f := range fields {
			if c.kind != "" {
				c.data.add(f.Name)
			}
			if s.formats.Parquet {
				c.dataTypes.noteMember(f.Name, gjson.ParseBytes(f.Sample), true)
			}
		}
	}
}

// Note shows the set one record.
func (s *Set) Note(kind string, meta, data []byte) {
	metaValue, dataValue := gjson.ParseBytes(meta), gjson.ParseBytes(data)
	for c := range s.of(kind) {
		c.meta.note(metaValue)
		c.data.note(dataValue)
		if s.formats.Parquet {
			c.metaTypes.noteRow(metaValue)
			c.dataTypes.noteRow(dataValue)
		}
	}
}

// A row is a line of records.jsonl.
type row struct{ id, url, kind, meta, data gjson.Result }

func parseRow(line []byte) (r row) {
	for name, value := range gjson.ParseBytes(line).ForEach {
		switch name.Str {
		case "id":
			r.id = value
		case "url":
			r.url = value
		case "kind":
			r.kind = value
		case "meta":
			r.meta = value
		case "data":
			r.data = value
		}
	}
	return r
}

// A writer writes one table in one format.
type writer interface {
	write(row) error
	// flush writes out the rows that it holds in memory.
	flush() error
	close() error
}

// heldBytes is how much of records.jsonl is read between flushes. It bounds what all the tables hold together.
const heldBytes = 32 << 20

// Write writes every table from the lines of records.jsonl, each to the file that create gives for its name.
func (s *Set) Write(records io.Reader, create func(name string) io.Writer) error {
	var all []writer
	writers := map[*columns][]writer{}
	for _, c := range append([]*columns{s.all}, s.kinds...) {
		name := "records"
		if c.kind != "" {
			name = "records-" + c.kind
		}
		if !s.formats.NoCSV {
			writers[c] = append(writers[c], newCSVTable(create(name+".csv"), c))
		}
		if s.formats.Parquet {
			writers[c] = append(writers[c], newParquetTable(create(name+".parquet"), c))
		}
		all = append(all, writers[c]...)
	}
	lines, held := bufio.NewScanner(records), 0
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	for lines.Scan() {
		r := parseRow(lines.Bytes())
		for c := range s.of(r.kind.Str) {
			if err := each(writers[c], func(w writer) error { return w.write(r) }); err != nil {
				return err
			}
		}
		held += len(lines.Bytes())
		if held < heldBytes {
			continue
		}
		held = 0
		if err := each(all, writer.flush); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return each(all, writer.close)
}

func each(writers []writer, do func(writer) error) error {
	for _, w := range writers {
		if err := do(w); err != nil {
			return err
		}
	}
	return nil
}

// members yields an object's members in order. Any other value is one member, called "value".
func members(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if object.IsObject() {
			object.ForEach(func(name, value gjson.Result) bool { return yield(name.Str, value) })
		} else if object.Type != gjson.Null {
			yield("value", object)
		}
	}
}

// heading names a table's columns: id, url and perhaps kind, the user's own, then the extracted ones.
// A name that is taken gets the prefix "meta." or "data.".
func (c *columns) heading(meta, data []string) []string {
	heading, taken := []string{"id", "url"}, map[string]bool{"id": true, "url": true, "kind": c.withKind}
	if c.withKind {
		heading = append(heading, "kind")
	}
	free := func(prefix string, names []string) (row []string) {
		for _, name := range names {
			for taken[name] {
				name = prefix + name
			}
			taken[name] = true
			row = append(row, name)
		}
		return row
	}
	data = free("data.", data)
	return append(append(heading, free("meta.", meta)...), data...)
}

// leading returns the values of the columns before the user's own.
func (c *columns) leading(r row) []gjson.Result {
	if c.withKind {
		return []gjson.Result{r.id, r.url, r.kind}
	}
	return []gjson.Result{r.id, r.url}
}
