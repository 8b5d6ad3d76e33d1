// Package xlsx streams the rows of an Excel workbook as text.
//
// It exists because the general libraries load a whole sheet to find its links,
// and the links are often what a list is. It holds in memory only the shared
// strings and one sheet's links, within a limit.
package xlsx

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// Limits bound what a workbook may cost.
type Limits struct {
	// Row is the most XML, in bytes, that one row or string may take.
	Row int
	// Held is the most text, in bytes, that is kept in memory.
	Held int
	// Part may refuse a file in the archive by its sizes, before it is read.
	Part func(packed, unpacked uint64) error
}

// A Book is an open workbook. It is not safe for concurrent use.
type Book struct {
	// Sheets are in the order of their tabs.
	Sheets []Sheet

	limits  Limits
	parts   map[string]*zip.File
	held    int
	strings []string
	styles  []format
	in1904  bool
}

// A Sheet is one tab of cells.
type Sheet struct {
	Name   string
	Hidden bool
	part   string
}

// Open reads the workbook's list of sheets, its strings and its formats.
func Open(r io.ReaderAt, size int64, limits Limits) (*Book, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("the workbook is damaged or cut short: %w", err)
	}
	b := &Book{limits: limits, parts: map[string]*zip.File{}}
	for _, file := range archive.File {
		b.parts[partName(file.Name)] = file
	}
	main, err := b.mainPart()
	if err != nil {
		return nil, err
	}
	related, err := b.relations(main)
	if err != nil {
		return nil, err
	}
	if err := b.readSheets(main, related); err != nil {
		return nil, err
	}
	if len(b.Sheets) == 0 {
		return nil, errNoWorkbook
	}
	for _, r := range related {
		switch r.Kind {
		case "sharedStrings":
			err = b.readStrings(r.part(main))
		case "styles":
			err = b.readStyles(r.part(main))
		}
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

var errNoWorkbook = errors.New("this is a zip archive but no .xlsx workbook: unpack it, or save it as .xlsx or CSV")

func (b *Book) mainPart() (string, error) {
	related, err := b.relations("")
	if err != nil {
		return "", err
	}
	for _, r := range related {
		if r.Kind == "officeDocument" && path.Ext(r.Target) == ".xml" {
			return r.part(""), nil
		}
	}
	return "", errNoWorkbook
}

func (b *Book) readSheets(main string, related map[string]relation) error {
	return b.walk(main, visitors{
		"workbookPr": func(e element) error {
			b.in1904 = e.attr("date1904") == "1" || e.attr("date1904") == "true"
			return nil
		},
		"sheet": func(e element) error {
			r := related[e.attr("id")]
			if r.Kind != "worksheet" {
				return nil
			}
			hidden := strings.HasSuffix(strings.ToLower(e.attr("state")), "hidden")
			b.Sheets = append(b.Sheets, Sheet{Name: e.attr("name"), Hidden: hidden, part: r.part(main)})
			return b.hold(e.attr("name"))
		},
	})
}

func (b *Book) readStrings(part string) error {
	return b.walk(part, visitors{"si": func(e element) error {
		var text richText
		if err := e.decode(&text); err != nil {
			return err
		}
		b.strings = append(b.strings, text.String())
		return b.hold(b.strings[len(b.strings)-1])
	}})
}

// hold counts text, and what keeping it costs, against Limits.Held.
func (b *Book) hold(text string) error {
	const overhead = 32
	b.held += len(text) + overhead
	if b.held > b.limits.Held {
		return fmt.Errorf("the workbook has more than the limit of %d MiB of text: save it as CSV", b.limits.Held>>20)
	}
	return nil
}
