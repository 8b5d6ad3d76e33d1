package input

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/input/xlsx"
)

// readWorkbook copies r to a temporary file, since a zip is read from its end.
func (p *parser) readWorkbook(r io.Reader) error {
	file, err := os.CreateTemp("", "heed-*.xlsx")
	if err != nil {
		return err
	}
	defer func() {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}()
	size, err := io.Copy(file, io.LimitReader(r, maxWorkbook+1))
	if err != nil {
		return err
	}
	if size > maxWorkbook {
		return fmt.Errorf("the workbook is larger than the limit of %d GiB: save it as CSV", maxWorkbook>>30)
	}
	book, err := xlsx.Open(file, size, xlsx.Limits{Row: maxLine, Held: maxWorkbookText, Part: func(packed, unpacked uint64) error {
		if packedTooWell(packed, unpacked) {
			return errPacked
		}
		return nil
	}})
	if err != nil {
		return err
	}
	sheet, err := p.chooseSheet(book)
	if err != nil {
		return err
	}
	next, stop := recordsOf(book, sheet)
	defer stop()
	sample, err := sampleOf(next)
	if err == nil {
		err = p.readTable(sample, "", next)
	}
	if err != nil {
		return fmt.Errorf("sheet %q: %w", sheet.Name, err)
	}
	return nil
}

// chooseSheet returns the sheet that the user named, or else the only visible
// one that holds URLs.
func (p *parser) chooseSheet(book *xlsx.Book) (xlsx.Sheet, error) {
	if p.Sheet != "" {
		return namedSheet(book.Sheets, p.Sheet)
	}
	visible := slices.DeleteFunc(slices.Clone(book.Sheets), func(s xlsx.Sheet) bool { return s.Hidden })
	if len(visible) == 1 {
		return visible[0], nil
	}
	var found []xlsx.Sheet
	for _, sheet := range visible {
		next, stop := recordsOf(book, sheet)
		sample, err := sampleOf(next)
		stop()
		if err != nil {
			return xlsx.Sheet{}, fmt.Errorf("sheet %q: %w", sheet.Name, err)
		}
		if slices.ContainsFunc(sample, record.hasURL) {
			found = append(found, sheet)
		}
	}
	switch len(found) {
	case 0:
		return xlsx.Sheet{}, errors.New("found no sheet with URLs: name it with --sheet")
	case 1:
		return found[0], nil
	}
	return xlsx.Sheet{}, fmt.Errorf("several sheets hold URLs (%s): name one with --sheet", sheetNames(found))
}

func namedSheet(sheets []xlsx.Sheet, name string) (xlsx.Sheet, error) {
	if i := slices.IndexFunc(sheets, func(s xlsx.Sheet) bool { return strings.EqualFold(trim(s.Name), trim(name)) }); i >= 0 {
		return sheets[i], nil
	}
	if number, err := strconv.Atoi(name); err == nil && number >= 1 && number <= len(sheets) {
		return sheets[number-1], nil
	}
	return xlsx.Sheet{}, fmt.Errorf("--sheet %q is not among the workbook's sheets: %s", name, sheetNames(sheets))
}

func sheetNames(sheets []xlsx.Sheet) string {
	names := make([]string, len(sheets))
	for i, sheet := range sheets {
		names[i] = strconv.Quote(sheet.Name)
	}
	return shorten(strings.Join(names, ", "), 500)
}

func recordsOf(book *xlsx.Book, sheet xlsx.Sheet) (next func() (record, bool, error), stop func()) {
	pull, stop := iter.Pull2(book.Rows(sheet))
	return func() (record, bool, error) {
		row, err, ok := pull()
		for i, cell := range row.Cells {
			row.Cells[i] = trim(cell)
		}
		return record{line: row.Number, cells: row.Cells, links: row.Links}, ok && err == nil, err
	}, stop
}

func sampleOf(next func() (record, bool, error)) ([]record, error) {
	var sample []record
	for bytes := 0; len(sample) < sampleLines && bytes <= sampleBytes; {
		row, ok, err := next()
		if !ok {
			return sample, err
		}
		if row.filled() > 0 {
			sample, bytes = append(sample, row), bytes+len(row.cells)+len(row.String())
		}
	}
	return sample, nil
}
