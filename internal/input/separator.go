package input

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// separators are in order of preference: the rarer in URLs and numbers first.
var separators = []string{"\t", ";", "|", ","}

// readLines tells a table from plain text by its first lines, and reads it.
func (p *parser) readLines(lines *lineReader) error {
	size := p.sample(lines)
	if lines.err != nil && size == 0 {
		return lines.err
	}
	var best reading
	for _, separator := range separators {
		if r := p.try(lines, size, separator); r.strength > best.strength || r.strength == best.strength && r.regular > best.regular {
			best = r
		}
	}
	switch {
	case best.strength > evenlySplit, best.strength == evenlySplit && p.expectsTable():
		lines.skip(best.lines)
		return p.readTable(best.sample, best.separator, func() (record, bool, error) {
			row, n := lines.split(0, best.separator)
			lines.skip(n)
			if n == 0 {
				return row, false, lines.err
			}
			return row, true, nil
		})
	case best.strength == evenlySplit && best.regular > 1:
		p.notice("every line has a %q: reading each as one URL; if this is a table, give --url-column 1", best.separator)
	}
	p.titlesFirst = titlesComeFirst(lines.ahead[:size])
	if err := p.wantURL(lines.ahead[:size]); err != nil && lines.err == nil {
		return err
	}
	return p.readText(lines)
}

// sample looks ahead and returns how many lines it saw. Once a live list has
// shown a URL, it takes only the lines that have arrived.
func (p *parser) sample(lines *lineReader) int {
	n, bytes, blank, enough := 0, 0, true, false
	for !enough || !lines.stalled() {
		if n == sampleLines || bytes > sampleBytes {
			if !blank {
				break
			}
			lines.skip(n)
			n, bytes = 0, 0
		}
		l, ok := lines.peek(n)
		if !ok {
			break
		}
		n, bytes = n+1, bytes+len(l.text)
		text := entry(l.text)
		enough = enough || p.live && showsURL(text, blank)
		blank = blank && text == ""
	}
	return n
}

// showsURL reports whether a line has a URL in it. Among other cells, a bare
// domain does not count on the first line, where it may be a heading like
// "user.id".
func showsURL(text string, first bool) bool {
	if isTaskLine(text) || likenessOf(text) > noURL {
		return true
	}
	for cell := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("\t;|,", r) }) {
		if like := likenessOf(strings.Trim(cell, `" `)); like == fullURL || like == bareDomain && !first {
			return true
		}
	}
	return false
}

// wantURL refuses text that is no list at all, rather than fail its every line.
// A short list of nothing but mistyped URLs is still a list.
func (p *parser) wantURL(sample []line) error {
	headings, mistyped := 0, 0
	for _, l := range sample {
		text := entry(l.text)
		url, _ := p.cutTitle(text)
		switch _, err := readURL(url); {
		case err == nil, isTaskLine(text):
			return nil
		case attempt.MatchString(text):
			mistyped++
		case text != "":
			headings++
		}
	}
	if headings == 0 || mistyped > 0 && len(sample) < sampleLines {
		return nil
	}
	first := sample[slices.IndexFunc(sample, func(l line) bool { return entry(l.text) != "" })]
	if ext := strings.ToLower(filepath.Ext(p.name)); ext == ".yaml" || ext == ".yml" {
		return errors.New("this is no list of URLs: if it is a config, put --config before it")
	}
	return fmt.Errorf("found no URL in lines %d to %d, which start with %q", first.number, sample[len(sample)-1].number, excerpt(first.text))
}

// expectsTable breaks the tie when the content fits both a table and text.
func (p *parser) expectsTable() bool {
	return p.URLColumn != "" || filepath.Ext(strings.TrimSuffix(strings.ToLower(p.name), ".gz")) == ".csv"
}

// strength is how surely a separator makes a table of the sample.
type strength int

const (
	unsplit      strength = iota
	evenlySplit           // as are URLs that each hold one comma
	plainlySplit          // its lines cannot be URLs
	headed
)

// A reading is the sample as one separator splits it.
type reading struct {
	separator string
	sample    []record
	lines     int
	strength  strength
	regular   int // rows that have a URL and the usual number of cells
}

func (p *parser) try(lines *lineReader, size int, separator string) reading {
	r := reading{separator: separator}
	var above, rows []record
	plain := 0
	for r.lines < size {
		text := entry(lines.ahead[r.lines].text)
		row, n := lines.split(r.lines, separator)
		r.sample, r.lines = append(r.sample, row), r.lines+n
		switch {
		case isTaskLine(text):
			return reading{}
		case strings.HasPrefix(text, "[") && likenessOf(text) == fullURL:
			rows = append(rows, record{cells: []string{text}}) // a link is one cell, whatever its title holds
		case row.hasURL() && !row.isComment():
			rows = append(rows, row)
			if len(row.cells) > 1 && !isOneURL(text, row) {
				plain++
			}
		case len(rows) == 0 && row.filled() > 0:
			above = append(above, row)
		}
	}
	var width int
	width, r.regular = usualWidth(rows)
	even := width > 1 && r.regular == len(rows)
	switch {
	case slices.ContainsFunc(above, func(row record) bool { return p.heads(row, width) }):
		r.strength = headed
	case 2*plain > len(rows), even && plain > 0:
		r.strength = plainlySplit
	case even && !slices.ContainsFunc(above, func(row record) bool { return mentionsURL(row.cells[0]) }):
		r.strength = evenlySplit
	}
	return r
}

// heads reports whether row is the header of rows with that many cells.
func (p *parser) heads(row record, width int) bool {
	switch {
	case len(row.cells) < 2, isComment(row.cells[0]) && len(row.cells) != width && row.cells[0] != "#":
		return false
	case slices.ContainsFunc(row.cells, isURLWord), row.find(p.URLColumn) >= 0:
		return true
	case isComment(row.cells[0]):
		return false
	}
	return len(row.cells) == width && !attempt.MatchString(row.cells[0]) || width != 1 && slices.ContainsFunc(row.cells, mentionsURL)
}

// isOneURL reports whether text, which splits into row, also reads well whole.
func isOneURL(text string, row record) bool {
	_, err := readURL(text)
	others := record{cells: row.cells[1:]}
	return err == nil && !strings.ContainsAny(text, ` "`) && row.cells[len(row.cells)-1] != "" && !others.hasURL()
}

// usualWidth returns the commonest number of cells, and how many rows have it.
func usualWidth(rows []record) (width, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		n := len(row.cells)
		counts[n]++
		if counts[n] > count {
			width, count = n, counts[n]
		}
	}
	return width, count
}
