package progress

import (
	"strings"
	"unicode/utf8"
)

// foldedRows is the most that one wait takes of a terminal.
const foldedRows = 3

// fold indents text and breaks it between words into rows of at most so many characters. What does
// not fit ends in an ellipsis.
func fold(text string, columns int) []string {
	rows := []string{" "}
	for word := range strings.FieldsSeq(text) {
		row := rows[len(rows)-1]
		full := utf8.RuneCountInString(row+" "+word) > columns
		if full && row != " " && len(rows) < foldedRows {
			rows = append(rows, "   ")
		}
		rows[len(rows)-1] += " " + word
	}
	for i, row := range rows {
		if runes := []rune(row); len(runes) > columns {
			rows[i] = string(runes[:columns-1]) + "…"
		}
	}
	return rows
}
