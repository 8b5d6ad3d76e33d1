package delivery

import (
	"cmp"
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// maxColumns keeps records.csv within what spreadsheets open. records.jsonl has every value.
	maxColumns = 16000
	// byteOrderMark tells a spreadsheet that the file is UTF-8.
	byteOrderMark = "\xef\xbb\xbf"
)

// columns gathers the columns of records.csv, as records go by.
type columns struct{ meta, data names }

// names keeps the keys of JSON objects in the order first seen.
type names struct {
	list  []string
	index map[string]int
}

func (c *columns) note(r Record) {
	c.meta.note(gjson.ParseBytes(r.Meta))
	c.data.note(gjson.ParseBytes(r.Data))
}

func (n *names) note(object gjson.Result) {
	if n.index == nil {
		n.index = map[string]int{}
	}
	for name := range fields(object) {
		if _, known := n.index[name]; !known && len(n.list) < maxColumns/2 {
			n.index[name] = len(n.list)
			n.list = append(n.list, strings.Clone(name))
		}
	}
}

// fill puts an object's values in their cells.
func (n *names) fill(cells []string, object gjson.Result) {
	for name, value := range fields(object) {
		if i, known := n.index[name]; known {
			cells[i] = cell(value)
		}
	}
}

// fields yields an object's fields in order. Any other value is one field, called "value".
func fields(object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		if object.IsObject() {
			object.ForEach(func(name, value gjson.Result) bool { return yield(name.Str, value) })
		} else if object.Type != gjson.Null {
			yield("value", object)
		}
	}
}

// heading names the columns: id, url, the user's own, then the extracted ones.
// A name that is taken gets the prefix "meta." or "data.".
func (c *columns) heading() []string {
	taken := map[string]bool{"id": true, "url": true}
	name := func(prefix string, n names) (row []string) {
		for _, name := range n.list {
			for taken[name] {
				name = prefix + name
			}
			taken[name] = true
			row = append(row, inert(name))
		}
		return row
	}
	data := name("data.", c.data)
	return slices.Concat([]string{"id", "url"}, name("meta.", c.meta), data)
}

// writeTable writes records.csv from records.jsonl, now that all its columns are known.
func (c *columns) writeTable(to io.Writer, records *file) error {
	written, err := records.written()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(to, byteOrderMark); err != nil {
		return err
	}
	table, lines := csv.NewWriter(to), scanLines(written)
	table.UseCRLF = true
	for row := c.heading(); ; {
		if err := table.Write(row); err != nil {
			return err
		}
		if !lines.Scan() {
			table.Flush()
			return cmp.Or(lines.Err(), table.Error())
		}
		clear(row)
		record := gjson.ParseBytes(lines.Bytes())
		row[0], row[1] = record.Get("id").Str, cell(record.Get("url"))
		c.meta.fill(row[2:], record.Get("meta"))
		c.data.fill(row[2+len(c.meta.list):], record.Get("data"))
	}
}

// cell gives a string as its text, null as nothing, and any other value as its JSON.
func cell(value gjson.Result) string {
	switch value.Type {
	case gjson.String:
		return inert(value.Str)
	case gjson.Null:
		return ""
	default:
		return inert(value.Raw)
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
	if !strings.ContainsAny(text, "-=+@＝＋－＠") || number.MatchString(text) {
		return text
	}
	return formula.ReplaceAllString(text, "$1'$2")
}
