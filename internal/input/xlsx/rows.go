package xlsx

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"strconv"
	"strings"
)

const maxColumns = 16384 // the format's own

// A Row is the cells of one row, up to its last that is not empty.
type Row struct {
	Number int
	Cells  []string
	// Links are the URLs behind its cells, by index in Cells.
	Links map[int]string
}

type cell struct {
	Ref     string   `xml:"r,attr"`
	Type    string   `xml:"t,attr"`
	Style   int      `xml:"s,attr"`
	Value   string   `xml:"v"`
	Formula string   `xml:"f"`
	Inline  richText `xml:"is"`
}

var (
	errStopped = errors.New("the caller wants no more rows")

	linkFormula = regexp.MustCompile(`(?i)^=?HYPERLINK\(\s*"([^"]+)"\s*[,;)]`)
)

// Rows yields the rows of sheet in order. An error comes last.
func (b *Book) Rows(sheet Sheet) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := b.readRows(sheet, yield); err != nil && !errors.Is(err, errStopped) {
			yield(Row{}, err)
		}
	}
}

func (b *Book) readRows(sheet Sheet, yield func(Row, error) bool) error {
	defer func(held int) { b.held = held }(b.held) // the links are let go
	links, err := b.links(sheet)
	if err != nil {
		return err
	}
	number := 0
	return b.walk(sheet.part, visitors{"row": func(e element) error {
		var given struct {
			Number int    `xml:"r,attr"`
			Cells  []cell `xml:"c"`
		}
		if err := e.decode(&given); err != nil {
			return err
		}
		number = max(given.Number, number+1)
		row, err := b.row(number, given.Cells, links)
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if !yield(row, nil) {
			return errStopped
		}
		return nil
	}})
}

func (b *Book) row(number int, cells []cell, links map[place]string) (Row, error) {
	row := Row{Number: number}
	column, size := -1, 0
	for _, c := range cells {
		column = max(parsePlace(c.Ref).column, column+1)
		if column >= maxColumns {
			return Row{}, fmt.Errorf("more than the limit of %d columns", maxColumns)
		}
		text, err := b.text(c)
		if err != nil {
			return Row{}, err
		}
		link := links[place{number, column}]
		if match := linkFormula.FindStringSubmatch(c.Formula); match != nil {
			link = match[1]
		}
		text = cmp.Or(text, link)
		if text == "" {
			continue
		}
		size += len(text)
		if size > b.limits.Row { // many cells may share one long string
			return Row{}, fmt.Errorf("longer than the limit of %d MiB", b.limits.Row>>20)
		}
		row.Cells = append(append(row.Cells, make([]string, column-len(row.Cells))...), text)
		if link != "" {
			if row.Links == nil {
				row.Links = map[int]string{}
			}
			row.Links[column] = link
		}
	}
	return row, nil
}

// links reads the sheet through once, if it has any: they follow its rows.
func (b *Book) links(sheet Sheet) (map[place]string, error) {
	related, err := b.relations(sheet.part)
	if err != nil {
		return nil, err
	}
	links := map[place]string{}
	maps.DeleteFunc(related, func(_ string, r relation) bool { return r.Kind != "hyperlink" })
	if len(related) == 0 {
		return links, nil
	}
	return links, b.walk(sheet.part, visitors{"hyperlink": func(e element) error {
		first, _, _ := strings.Cut(e.attr("ref"), ":")
		links[parsePlace(first)] = related[e.attr("id")].Target
		return b.hold("")
	}})
}

// A place is a row from 1 and a column from 0.
type place struct{ row, column int }

// parsePlace reads a reference such as "AB12". Without letters its column is -1.
func parsePlace(ref string) place {
	digits := strings.TrimLeft(ref, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	column := 0
	for _, letter := range ref[:len(ref)-len(digits)] {
		column = min(column*26+int(letter-'A')+1, maxColumns+1)
	}
	row, _ := strconv.Atoi(digits) // 0 is no row's number
	return place{row, column - 1}
}
