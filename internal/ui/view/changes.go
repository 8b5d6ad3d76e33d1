package view

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/output/delivery"
)

const changesShown = 50

// A ChangeList is the first few of a delivery's changed records.
type ChangeList struct {
	Rows  []changeRow
	Total int
}

type changeRow struct {
	changes.Change
	Differences []difference
}

type difference struct{ Name, Old, New string }

// ReadChanges reads the changes of the delivery in dir, which s describes.
func ReadChanges(dir string, s delivery.Summary) (list ChangeList, err error) {
	if s.RecordChanges == nil {
		return list, nil
	}
	list.Total = s.RecordChanges.New + s.RecordChanges.Changed + s.RecordChanges.Gone
	first, err := delivery.ReadChanges(dir, changesShown)
	for _, c := range first {
		row := changeRow{Change: c}
		for _, name := range slices.Sorted(maps.Keys(c.Fields)) {
			row.Differences = append(row.Differences, difference{name, readable(c.Fields[name].Old), readable(c.Fields[name].New)})
		}
		list.Rows = append(list.Rows, row)
	}
	return list, err
}

// readable writes a value again without the escapes, such as \u0026, that JSON allows and does not need.
func readable(value json.RawMessage) string {
	var (
		decoded any
		text    strings.Builder
	)
	in, out := json.NewDecoder(bytes.NewReader(value)), json.NewEncoder(&text)
	in.UseNumber()
	out.SetEscapeHTML(false)
	if in.Decode(&decoded) != nil || out.Encode(decoded) != nil {
		return string(value)
	}
	return strings.TrimSpace(text.String())
}
