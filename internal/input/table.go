package input

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	errEmptyCell = errors.New("the row's URL column is empty")

	totals = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|summe|gesamt):?$`)
)

// A table is the layout that a sample of its rows has shown.
type table struct {
	column    int // of the URL
	header    record
	width     int
	separator string // none in a sheet
	keys      []string
	taken     map[string]bool
}

// readTable reads the rows of sample, and then those that next returns.
func (p *parser) readTable(sample []record, separator string, next func() (record, bool, error)) error {
	if i := slices.IndexFunc(sample, isTooWide); i >= 0 {
		return atLine(sample[i].line, errColumns)
	}
	column, err := urlColumn(sample, p.URLColumn)
	if err != nil {
		return err
	}
	t := &table{column: column, header: headerOf(sample, column), separator: separator, taken: map[string]bool{}}
	if t.header.filled() == 1 && t.header.cell(column) == "" {
		t.header.cells = nil // only a title
	}
	t.width = len(t.header.cells)
	if t.width < 2 {
		t.width, _ = usualWidth(sample)
	}
	for _, row := range sample {
		if err := p.tableRow(t, row); err != nil {
			return err
		}
	}
	for {
		row, ok, err := next()
		if !ok {
			return err
		}
		if err := p.tableRow(t, row); err != nil {
			return err
		}
	}
}

func isTooWide(row record) bool { return len(row.cells) > maxColumns }

func (p *parser) tableRow(t *table, row record) error {
	target := row.target(t.column)
	switch {
	case isTooWide(row):
		return atLine(row.line, errColumns)
	case row.filled() == 0, row.isComment():
		return nil
	case t.isHeading(row):
		p.heading(row.line, row.String())
		return nil
	case target == "":
		return p.problem(row.line, row.String(), t.meta(row), errEmptyCell)
	case t.mayHaveCutURL(row):
		why := fmt.Errorf("the row has %d cells, not %d: put quotes around a cell that holds a %q", len(row.cells), t.width, t.separator)
		return p.problem(row.line, strings.Join(row.cells, t.separator), nil, why)
	}
	return p.url(row.line, target, t.meta(row))
}

// isHeading reports whether row is a title, the header or a repeat of it, the
// name of a section, or a row of totals.
func (t *table) isHeading(row record) bool {
	cell := row.cell(t.column)
	switch {
	case row.line <= t.header.line:
		return row.line == t.header.line || !attempt.MatchString(cell)
	case (cell == "" || t.column == 0) && totals.MatchString(row.cell(0)):
		return !row.hasURL()
	case cell != "":
		return cell == t.header.cell(t.column)
	}
	return row.filled() == 1 && t.width > 2 && !row.hasURL()
}

// mayHaveCutURL reports whether a row's spare cells could be the rest of its URL.
func (t *table) mayHaveCutURL(row record) bool {
	after := row.cell(t.column + 1)
	return len(row.cells) > t.width && t.separator != "" && t.separator != "\t" && !row.spaced &&
		after != "" && !strings.Contains(after, " ") &&
		(len(row.cells) == t.width+1 || slices.ContainsFunc(row.cells[t.width:], func(cell string) bool { return cell != "" }))
}

// meta holds the other columns as text, in their order. An empty cell is kept
// if its column has a heading, so that every row has the same keys.
func (t *table) meta(row record) []byte {
	var meta object
	for column := range max(len(row.cells), len(t.header.cells)) {
		cell := row.cell(column)
		isURL := column == t.column && cell == row.target(column)
		if !isURL && (cell != "" || t.header.cell(column) != "") {
			meta.add(t.key(column), quoteJSON(cell))
		}
	}
	return meta.close()
}

// key returns a column's name as JSON, made unique.
func (t *table) key(column int) string {
	for len(t.keys) <= column {
		number := len(t.keys) + 1
		name := cmp.Or(t.header.cell(number-1), fmt.Sprint("column_", number))
		for t.taken[name] {
			name = fmt.Sprint(name, "_", number)
		}
		t.taken[name] = true
		t.keys = append(t.keys, quoteJSON(name))
	}
	return t.keys[column]
}
