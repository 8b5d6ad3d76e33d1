package changes

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

// A Watermark is a line of watermarks.jsonl: how far one listed request has come.
type Watermark struct {
	ID  tasks.ID `json:"id"`  // of the request as it was listed
	URL string   `json:"url"` // as it was last sent
	journal.Mark
	// Held says that the run lost some of what the request leads to, and so left its mark where it was.
	Held bool `json:"held,omitempty"`
}

// Marks are the watermarks of a list's requests.
type Marks map[tasks.ID]Watermark

// ReadMarks reads watermarks.jsonl.
func ReadMarks(from io.Reader) (Marks, error) {
	marks, lines := Marks{}, bufio.NewScanner(from)
	lines.Buffer(nil, math.MaxInt)
	for number := 1; lines.Scan(); number++ {
		var w Watermark
		if err := json.Unmarshal(lines.Bytes(), &w); err != nil {
			return nil, fmt.Errorf("%w at line %d: %w", ErrDamaged, number, err)
		}
		marks[w.ID] = w
	}
	return marks, lines.Err()
}

// Attach gives rows of a list their marks, for the scheduler to put into their requests.
func (m Marks) Attach(rows []journal.Task) {
	if len(m) == 0 {
		return
	}
	for i := range rows {
		if w := m[rows[i].Task.ID()]; w.Value != nil {
			rows[i].Mark = &w.Mark
		}
	}
}

// Add takes in one task of a run. m starts empty, and comes to hold the greatest values of that run alone.
func (m Marks) Add(p *Page) {
	under := p.Trail.Watermark
	if under.Field == "" {
		return
	}
	w := m[under.Request]
	w.ID, w.Field = under.Request, under.Field
	if p.listed() {
		w.URL = p.URL
	}
	w.Held = w.Held || p.losesNewer()
	// A page that the listing leads to is read later, and may hold a value past those of records not yet listed.
	if p.listed() || p.Trail.Page > 0 && p.Trail.Depth == 0 {
		for _, data := range p.Records {
			if value := gjson.GetBytes(data, gjson.Escape(under.Field)); isGreater(value, gjson.ParseBytes(w.Value)) {
				w.Value = json.RawMessage(strings.Clone(value.Raw))
			}
		}
	}
	m[w.ID] = w
}

// losesNewer reports whether asking again from the old mark could bring something that this page did not.
func (p *Page) losesNewer() bool {
	switch p.Fate {
	case Read:
		return p.Unfinished || p.LinksCut > 0
	case NotFound, Barred:
		return p.listed() || p.continues()
	}
	return true
}

// Advance returns the marks for the next run, in the order of their URLs, given those that this run began with.
func (m Marks) Advance(before Marks) []Watermark {
	next := Marks{}
	maps.Copy(next, before) // those of the requests that this run did not have stay as they are
	for id, w := range m {
		old := before[id]
		if old.Field != w.Field {
			old.Value = nil
		}
		if w.Held || !isGreater(gjson.ParseBytes(w.Value), gjson.ParseBytes(old.Value)) {
			w.Value = old.Value
		}
		next[id] = w
	}
	return slices.SortedFunc(maps.Values(next), func(a, b Watermark) int {
		return cmp.Or(strings.Compare(a.URL, b.URL), slices.Compare(a.ID[:], b.ID[:]))
	})
}

// isGreater compares numbers as numbers, times as times, and other text by its bytes. Text never
// passes a number or a time, or one "n/a" would stop a mark for ever.
func isGreater(value, mark gjson.Result) bool {
	if value.Type != gjson.Number && value.Str == "" {
		return false
	}
	a, b := textOf(value), textOf(mark)
	if order, ok := compareNumbers(a, b); ok {
		return order > 0
	}
	timeA, isTimeA := parseTime(a)
	timeB, isTimeB := parseTime(b)
	if isTimeA && isTimeB {
		return timeA.After(timeB)
	}
	if orderedA, orderedB := isTimeA || isNumber(a), isTimeB || isNumber(b); orderedA != orderedB && !areHexIDs(a, b) {
		return orderedA || b == ""
	}
	return a > b
}

// areHexIDs reports whether two texts are hexadecimal ids of one sequence, even if one happens to have only digits.
func areHexIDs(a, b string) bool {
	return len(a) == len(b) && strings.Trim(a+b, "0123456789abcdefABCDEF") == ""
}

func textOf(v gjson.Result) string {
	if v.Type == gjson.Number {
		return v.Raw
	}
	return v.Str
}

func isNumber(text string) bool {
	_, ok := compareNumbers(text, "0")
	return ok
}

// timeLayouts are the forms of a time that cannot be misread. One with no zone is taken as UTC.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04",
	"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05 Z0700", time.DateTime, "2006-01-02 15:04", "2006-1-2", "2006/1/2",
	"Mon, 2 Jan 2006 15:04:05 -0700", "Mon, 2 Jan 2006 15:04:05 MST", time.RubyDate, "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "2.1.2006",
}

func parseTime(text string) (time.Time, bool) {
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
