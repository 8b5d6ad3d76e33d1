package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// A scanner cuts JSON into tasks without judging them, so that a broken one
// fails alone; a decoder cannot go on after an error.
type scanner struct {
	source *bufio.Reader
	line   int
	last   byte // read
	text   []byte
	err    error
}

// peek returns the next byte. There is none past the end of the text or past a
// failure, which is left in err.
func (s *scanner) peek() (byte, bool) {
	if len(s.text) > maxLine && s.err == nil {
		s.err = errLongLine
	}
	if s.err != nil {
		return 0, false
	}
	next, err := s.source.Peek(1)
	if err != nil {
		if !errors.Is(err, io.EOF) {
			s.err = err
		}
		return 0, false
	}
	return next[0], true
}

// take adds the byte that peek returned to text.
func (s *scanner) take() {
	c, _ := s.source.ReadByte() // it is in the buffer
	if c == '\r' || c == '\n' && s.last != '\r' {
		s.line++
	}
	s.last, s.text = c, append(s.text, c)
}

// takeUntil takes the bytes before the first of stops.
func (s *scanner) takeUntil(stops string) {
	for c, ok := s.peek(); ok && strings.IndexByte(stops, c) < 0; c, ok = s.peek() {
		s.take()
	}
}

// skipToValue skips space, commas and comments, and returns the first byte of what follows.
func (s *scanner) skipToValue() (byte, bool) {
	for {
		s.text = s.text[:0]
		c, ok := s.peek()
		switch {
		case !ok:
			return 0, false
		case c <= ' ', c == ',', strings.IndexByte(utf8Mark, c) >= 0:
			s.take()
		case c == '#', c == '/', c == '`':
			s.takeUntil("\r\n")
		default:
			return c, true
		}
	}
}

// takeString takes a string, up to its closing quote or the end of its line.
func (s *scanner) takeString() {
	s.take()
	escaped := false
	for c, ok := s.peek(); ok && !isLineEnd(c); c, ok = s.peek() {
		s.take()
		if c == '"' && !escaped {
			return
		}
		escaped = c == '\\' && !escaped
	}
}

// takeNested takes an object or an array. One that is broken ends where the next
// task appears to begin: with oneLine, on the next line.
func (s *scanner) takeNested(oneLine bool) {
	var open []byte
	var previous byte
	for c, ok := s.peek(); ok; c, ok = s.peek() {
		expected := previous == 0 || previous == ':' || open[len(open)-1] == '[' && (previous == '[' || previous == ',')
		switch {
		case c == '{' && !expected && s.startsLine(), isLineEnd(c) && oneLine && previous != '{':
			return
		case c == '"':
			s.takeString()
		default:
			s.take()
		}
		switch c {
		case '{', '[':
			open = append(open, c)
			if len(open) > maxNesting {
				s.err = errNesting
			}
		case '}', ']':
			open = open[:len(open)-1]
			if len(open) == 0 {
				return
			}
		}
		if c > ' ' {
			previous = c
		}
	}
}

// startsLine reports whether the line so far is blank.
func (s *scanner) startsLine() bool {
	before := bytes.TrimRight(s.text, " \t")
	return len(before) > 0 && isLineEnd(before[len(before)-1])
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// startsAsJSON looks past space and comments for an object or an array, as
// against a heading like "[Shoes]". It consumes nothing.
func startsAsJSON(r *bufio.Reader) bool {
	var opened byte
	comment := false
	for i := range r.Size() {
		data, err := r.Peek(i + 1)
		if err != nil {
			break
		}
		switch c := data[i]; {
		case comment:
			comment = !isLineEnd(c)
		case c <= ' ':
		case c == '#', c == '/', c == '`':
			comment = true
		case opened != 0:
			return strings.IndexByte(`"'{}[]`, c) >= 0
		case c == '{', c == '[':
			opened = c
		default:
			return false
		}
	}
	return opened != 0
}
