package input

import (
	"slices"
	"strings"
)

// A record is one row of a table or of a sheet.
type record struct {
	line   int
	cells  []string
	spaced bool           // its cells are set off by " | ", which no URL holds
	links  map[int]string // by column, in a sheet
}

func (r record) cell(column int) string {
	if column < len(r.cells) {
		return r.cells[column]
	}
	return ""
}

// target returns what a column offers as a URL: its text, or the link behind it.
func (r record) target(column int) string {
	if link := r.links[column]; link != "" && !hasScheme(r.cell(column)) {
		return link
	}
	return r.cell(column)
}

func (r record) likeness(column int) likeness {
	target := r.target(column)
	like := likenessOf(target)
	if target != r.cell(column) {
		return min(like, linkedText)
	}
	return like
}

func (r record) hasURL() bool {
	for column := range r.cells {
		if r.likeness(column) > noURL {
			return true
		}
	}
	return false
}

// isData reports whether r surely is no header, as one with "user.id" may be.
func (r record) isData() bool {
	return !r.isComment() && slices.ContainsFunc(r.cells, hasScheme)
}

// hasDottedHeading tells a header like "shop.id,shop.url" from a row of domains.
func (r record) hasDottedHeading() bool {
	return !r.isData() && slices.ContainsFunc(r.cells, func(cell string) bool {
		return strings.Contains(cell, ".") && mentionsURL(cell) && likenessOf(cell) == noURL
	})
}

// isComment tells a comment from a row whose first cell is like "#1024".
func (r record) isComment() bool {
	first := r.cell(0)
	word := strings.TrimLeft(first, "#")
	return isComment(first) && (len(r.cells) == 1 || strings.Contains(first, " ") || attempt.MatchString(word))
}

// filled counts the cells that say something.
func (r record) filled() int {
	n := 0
	for _, cell := range r.cells {
		if !isRule(cell) {
			n++
		}
	}
	return n
}

// find returns the column headed name, or -1.
func (r record) find(name string) int {
	if name == "" {
		return -1
	}
	if exact := slices.Index(r.cells, name); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(r.cells, func(cell string) bool { return sameName(cell, name) })
}

// sameName ignores letter case, and how words are joined.
func sameName(a, b string) bool {
	return strings.EqualFold(wordJoins.Replace(a), wordJoins.Replace(b))
}

var wordJoins = strings.NewReplacer(" ", "", "_", "", "-", "", "\n", "", "\u00a0", "")

func (r record) String() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return cell == "" }), ", ")
}
