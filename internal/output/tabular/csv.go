package tabular

import (
	"bufio"
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	// maxNames, each of meta and of data, keeps a CSV file within what spreadsheets open. records.jsonl has every value.
	maxNames = 8000
	// byteOrderMark tells a spreadsheet that the file is UTF-8.
	byteOrderMark = "\xef\xbb\xbf"
)

// A CSV writes rows that a spreadsheet opens as they are, and never runs.
type CSV struct{ writer *csv.Writer }

// NewCSV starts a file with its heading.
func NewCSV(to io.Writer, heading ...string) *CSV {
	buffer := bufio.NewWriter(to) // which csv takes for its own, and which keeps its first error
	_, _ = buffer.WriteString(byteOrderMark)
	c := &CSV{csv.NewWriter(buffer)}
	c.writer.UseCRLF = true
	_ = c.Write(heading...)
	return c
}

// Write writes a row, and may change cells.
func (c *CSV) Write(cells ...string) error {
	for i := range cells {
		cells[i] = inert(cells[i])
	}
	return c.writer.Write(cells)
}

// Flush writes out what is buffered.
func (c *CSV) Flush() error {
	c.writer.Flush()
	return c.writer.Error()
}

// names keeps the keys of JSON objects in the order first seen.
type names struct {
	list  []string
	index map[string]int
}

func (n *names) note(object gjson.Result) {
	for name := range members(object) {
		n.add(name)
	}
}

func (n *names) add(name string) {
	if _, known := n.index[name]; known || len(n.list) == maxNames {
		return
	}
	if n.index == nil {
		n.index = map[string]int{}
	}
	name = strings.Clone(name)
	n.index[name], n.list = len(n.list), append(n.list, name)
}

// fill puts an object's values in their cells.
func (n *names) fill(cells []string, object gjson.Result) {
	for name, value := range members(object) {
		if i, known := n.index[name]; known {
			cells[i] = textOf(value)
		}
	}
}

type csvTable struct {
	*columns
	file  *CSV
	cells []string
}

func newCSVTable(to io.Writer, c *columns) *csvTable {
	heading := c.heading(c.meta.list, c.data.list)
	return &csvTable{columns: c, file: NewCSV(to, heading...), cells: make([]string, len(heading))}
}

func (t *csvTable) write(r row) error {
	clear(t.cells)
	leading := t.leading(r)
	for i, value := range leading {
		t.cells[i] = textOf(value)
	}
	t.meta.fill(t.cells[len(leading):], r.meta)
	t.data.fill(t.cells[len(leading)+len(t.meta.list):], r.data)
	return t.file.Write(t.cells...)
}

func (t *csvTable) flush() error { return t.file.Flush() }
func (t *csvTable) close() error { return t.file.Flush() }

// textOf gives a string as its text, null as nothing, and any other value as its JSON.
func textOf(value gjson.Result) string {
	switch value.Type {
	case gjson.String:
		return value.Str
	case gjson.Null:
		return ""
	default:
		return value.Raw
	}
}

var (
	number = regexp.MustCompile(`^[-+]?[0-9.,]*[0-9]([eE][-+]?[0-9]+)?$`)
	// formula matches where a spreadsheet could see one begin: at the start of the text, or after
	// a separator or line end at which another locale would split it.
	formula = regexp.MustCompile(`(^|[;\t\r\n])([\f\p{Z}"]*[-=+@＝＋－＠])`)
)

// inert keeps a spreadsheet from running text as a formula, by putting an apostrophe before it.
func inert(text string) string {
	if startsHarmlessly(text) && !strings.ContainsAny(text, ";\t\r\n") { // as nearly all do, and patterns are slow
		return text
	}
	if !strings.ContainsAny(text, "-=+@＝＋－＠") || number.MatchString(text) {
		return text
	}
	return formula.ReplaceAllString(text, "$1'$2")
}

func startsHarmlessly(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(first) || unicode.IsDigit(first) || strings.ContainsRune("/[{", first)
}
