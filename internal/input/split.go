package input

import (
	"strings"
)

// split returns the row that starts at the line at places ahead, and how many
// lines it spans: none at the end of the text. It gives up on a row once it has
// more than maxColumns.
//
// It reads RFC 4180, as encoding/csv does. But a stray quote spoils only its own
// cell, where that reader either refuses the file or swallows the rows below.
func (r *lineReader) split(at int, separator string) (row record, lines int) {
	first, ok := r.peek(at)
	if !ok {
		return record{}, 0
	}
	row.line, row.spaced = first.number, separator == "|" && strings.Contains(plainSpaces(first.text), " | ")
	rest, last := strings.TrimPrefix(first.text, utf8Mark), at
	for more := true; more && len(row.cells) <= maxColumns; {
		var cell string
		inner, opens := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`)
		if !opens {
			cell, rest, more = strings.Cut(rest, separator)
		} else if text, after, end, closes := r.quoted(inner, last, separator); closes {
			cell, last = text, end
			rest, more = strings.CutPrefix(after, separator)
		} else {
			cell, rest, more = cutMisquoted(inner, separator)
		}
		row.cells = append(row.cells, trim(cell))
	}
	return row, last - at + 1
}

// quoted reads a cell from just after its opening quote, on the line at places
// ahead. It returns what follows the closing quote, and on which line.
func (r *lineReader) quoted(text string, at int, separator string) (cell, after string, end int, closes bool) {
	var content strings.Builder
	for last := at + maxCellLines; at < last && content.Len() <= maxLine; {
		before, rest, found := strings.Cut(text, `"`)
		content.WriteString(before)
		switch {
		case !found:
			next, ok := r.peek(at + 1)
			if !ok {
				return "", "", 0, false
			}
			content.WriteByte('\n')
			text, at = next.text, at+1
		case strings.HasPrefix(rest, `"`):
			content.WriteByte('"')
			text = rest[1:]
		default:
			rest = strings.TrimLeft(rest, " ")
			return content.String(), rest, at, rest == "" || strings.HasPrefix(rest, separator)
		}
	}
	return "", "", 0, false
}

// cutMisquoted reads a cell whose quotes do not pair up, within its own line.
// It starts just after the opening quote.
func cutMisquoted(text, separator string) (cell, rest string, more bool) {
	cell, rest, more = strings.Cut(text, `"`+separator)
	closes := more
	if !more {
		cell, closes = strings.CutSuffix(text, `"`)
	}
	if closes && !strings.Contains(cell, separator+`"`) {
		return strings.ReplaceAll(cell, `\"`, `"`), rest, more
	}
	cell, rest, more = strings.Cut(text, separator)
	return `"` + cell, rest, more
}
