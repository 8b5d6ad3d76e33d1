package journal

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/heed/heed/pkg/tasks"
)

// Nearly every row of a long list is plain: a URL, with nothing else asked of it. Such a row is the
// same JSON as any other, but is written and read here without reflection, which took most of the
// time of admitting it:
//
//	{"id":"ID","source":"SOURCE","task":{"url":"URL"},"line":7}
const (
	beforeID     = `{"id":"`
	beforeSource = `","source":"`
	beforeURL    = `","task":{"url":"`
	beforeLine   = `"},"line":`
)

func (t *Task) plain() bool {
	return t.Line > 0 && t.URL != "" && Literal(t.URL) && Literal(t.Source) &&
		t.Method == "" && t.Header == nil && t.Body == "" && t.IdempotencyKey == "" && t.Priority == 0 &&
		t.Location == "" && t.Deadline == 0 && !t.NoRetry && t.Meta == nil &&
		t.Problem == "" && t.Mark == nil && t.Parent == tasks.ID{} && t.Trail == Trail{}
}

// Literal reports whether JSON writes text as it is.
func Literal(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

func (t *Task) appendPlain(row []byte) []byte {
	row = hex.AppendEncode(append(row, beforeID...), t.ID[:])
	if t.Source != "" {
		row = append(append(row, beforeSource...), t.Source...)
	}
	row = append(append(row, beforeURL...), t.URL...)
	return append(strconv.AppendInt(append(row, beforeLine...), int64(t.Line), 10), '}')
}

// cutID returns the id that a row starts with, if it does, and the rest from the id's closing quote.
func cutID(row []byte) (id tasks.ID, rest []byte, ok bool) {
	rest, ok = bytes.CutPrefix(row, []byte(beforeID))
	end := bytes.IndexByte(rest, '"')
	if !ok || end < 0 || id.UnmarshalText(rest[:end]) != nil {
		return id, nil, false
	}
	return id, rest[end:], true
}

func decodePlain(row []byte) (t Task, ok bool) {
	id, tail, ok := cutID(row)
	if !ok {
		return t, false
	}
	rest := string(tail)
	t.Source, rest, ok = cutField(rest, beforeSource)
	if ok && !Literal(t.Source) {
		return t, false
	}
	t.URL, rest, ok = cutField(rest, beforeURL)
	if !ok || !Literal(t.URL) {
		return t, false
	}
	rest, opened := strings.CutPrefix(rest, beforeLine)
	digits, closed := strings.CutSuffix(rest, "}")
	line, err := strconv.Atoi(digits)
	t.ID, t.Line = id, line
	return t, opened && closed && err == nil && digits[0] > '0'
}

// cutField returns the text between before and the next quote, and the rest from that quote.
func cutField(text, before string) (value, rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, before)
	end := strings.IndexByte(rest, '"')
	if !ok || end < 0 {
		return "", text, false
	}
	return rest[:end], rest[end:], true
}
