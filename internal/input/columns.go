package input

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var errNoColumn = errors.New("found no column of URLs: name it with --url-column")

// urlColumn returns the column that the user named, or else the only one that
// holds URLs.
func urlColumn(sample []record, named string) (int, error) {
	if named != "" {
		return namedColumn(sample, named)
	}
	// A column of domains or links rivals one of URLs only if it is headed as
	// URLs; otherwise it is a detail, such as the shop that a product is from.
	likes := columnLikeness(sample)
	surest := slices.Max(append(likes, bareDomain))
	header := headerOf(sample, max(0, slices.Index(likes, surest)))
	var found, mentioned []int
	var labels []string
	for column, like := range likes {
		heading := header.cell(column)
		if like == surest || like > noURL && mentionsURL(heading) && !sameName(heading, "domain") {
			found, labels = append(found, column), append(labels, label(heading, column))
		}
		if mentionsURL(heading) {
			mentioned = append(mentioned, column)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) == 0 && len(mentioned) == 1:
		return mentioned[0], nil
	case len(found) == 0:
		return 0, errNoColumn
	case surest == bareDomain && len(mentioned) == 1 && slices.Contains(found, mentioned[0]):
		return mentioned[0], nil
	}
	return 0, fmt.Errorf("several columns hold URLs (%s): name one with --url-column", shorten(strings.Join(labels, ", "), 500))
}

// columnLikeness judges each column by its cells from the first URL down. A
// column of notes in which a few are URLs counts only if no other does.
func columnLikeness(sample []record) []likeness {
	type tally struct {
		urls, others int
		surest       likeness
	}
	var columns []tally
	for _, row := range sample {
		columns = append(columns, make([]tally, max(0, len(row.cells)-len(columns)))...)
		if row.isComment() || !row.hasURL() || row.hasDottedHeading() {
			continue
		}
		for column, cell := range row.cells {
			if t, like := &columns[column], row.likeness(column); like > noURL {
				t.urls, t.surest = t.urls+1, max(t.surest, like)
			} else if cell != "" {
				t.others++
			}
		}
	}
	mostlyURLs := func(t tally) bool { return t.urls > 0 && t.urls >= t.others }
	anyMostly := slices.ContainsFunc(columns, mostlyURLs)
	likes := make([]likeness, len(columns))
	for column, t := range columns {
		if mostlyURLs(t) || !anyMostly {
			likes[column] = t.surest
		}
	}
	return likes
}

func namedColumn(sample []record, name string) (int, error) {
	var widest record
	for _, row := range sample {
		if column := row.find(name); column >= 0 && !row.isData() {
			return column, nil
		}
		if widest.filled() < row.filled() {
			widest = row
		}
		if row.isData() {
			break
		}
	}
	number, err := strconv.Atoi(name)
	if err == nil && number >= 1 && slices.ContainsFunc(sample, func(row record) bool { return number <= len(row.cells) }) {
		return number - 1, nil
	}
	return 0, fmt.Errorf("--url-column %q is neither a heading nor a column's number; line %d has %q", name, widest.line, excerpt(widest.String()))
}

// headerOf returns the row, above the first URL in column, that best names the
// columns: titles fill fewer cells than it does. Its line is 0 if there is none.
func headerOf(sample []record, column int) record {
	var header record
	best := 0
	for _, row := range sample {
		cell, like := row.cell(column), row.likeness(column)
		if like > noURL && !row.isComment() {
			break
		}
		if row.filled() == 0 || attempt.MatchString(cell) && !mentionsURL(cell) || row.isComment() && !isURLWord(cell) {
			continue
		}
		score := row.filled()
		if mentionsURL(cell) && score > 1 {
			score += maxColumns
		}
		// Of one-cell rows the last is the header, and the others are titles.
		if score > best || score == 1 && best == 1 {
			header, best = row, score
		}
	}
	return header
}

func label(heading string, column int) string {
	if heading == "" {
		return fmt.Sprint("column ", column+1)
	}
	return strconv.Quote(excerpt(heading))
}
