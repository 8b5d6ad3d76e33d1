package input

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// readJSON reads tasks that stand one after another, as in JSON Lines, or in
// arrays, or in the one array of an object that wraps them.
func (p *parser) readJSON(s *scanner) error {
	array := 0       // the line on which the open array starts
	oneLine := false // the list has shown itself to be JSON Lines
	for c, ok := s.skipToValue(); ok; c, ok = s.skipToValue() {
		line := s.line
		switch {
		case c == '[' && array == 0 && !oneLine:
			s.take()
			array = line
			continue
		case c == ']' && array != 0:
			s.take()
			array = 0
			continue
		case c == '{', c == '[':
			s.takeNested(oneLine)
		case c == '"':
			s.takeString()
		case array != 0:
			s.takeUntil(",]\r\n")
		default:
			s.takeUntil("\r\n")
		}
		if s.err != nil {
			return atLine(line, s.err)
		}
		oneLine = array == 0 && (oneLine || s.line == line)
		value := p.repair(line, s.text)
		read := p.jsonTask
		if array == 0 && p.rows == 0 && len(p.wrapped(value)) > 0 {
			if _, more := s.skipToValue(); !more {
				read = p.unwrap
			}
		}
		if err := read(line, value); err != nil {
			return err
		}
	}
	if s.err == nil && array != 0 {
		return atLine(array, errors.New("the JSON array that starts here never ends: the list may be cut short"))
	}
	return s.err
}

// A field is one member of a JSON object.
type field struct{ key, value gjson.Result }

func fieldsOf(object gjson.Result) []field {
	var fields []field
	for key, value := range object.ForEach {
		fields = append(fields, field{key, value})
	}
	return fields
}

// wrapped returns the arrays of tasks in an object like {"urls": […]}, and none
// if the object is itself a task.
func (p *parser) wrapped(text string) []field {
	if !strings.HasPrefix(text, "{") || !gjson.Valid(text) {
		return nil
	}
	var arrays []field
	for _, f := range fieldsOf(gjson.Parse(text)) {
		switch {
		case p.isURLField(f) && f.value.IsArray():
			return []field{f}
		case p.isURLField(f):
			return nil
		case f.value.IsArray() && p.isTask(f.value.Get("0")):
			arrays = append(arrays, f)
		}
	}
	return arrays
}

func (p *parser) isTask(value gjson.Result) bool {
	if !value.IsObject() {
		return likenessOf(value.Str) > noURL
	}
	return p.urlField(value).Exists()
}

func (p *parser) unwrap(line int, text string) error {
	arrays := p.wrapped(text)
	if len(arrays) > 1 {
		return fmt.Errorf("several arrays hold URLs (%q, %q): name one with --url-column", excerpt(arrays[0].key.Str), excerpt(arrays[1].key.Str))
	}
	array := arrays[0].value
	before := strings.ReplaceAll(text[:array.Index], "\r\n", "\n")
	line += strings.Count(before, "\n") + strings.Count(before, "\r")
	return p.readJSON(&scanner{source: bufio.NewReader(strings.NewReader(array.Raw)), line: line})
}
