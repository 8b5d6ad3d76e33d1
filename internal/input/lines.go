package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// A line is one line of text, without its end.
type line struct {
	number int
	text   string
}

// A lineReader splits text at LF, CRLF or CR, and can look ahead.
type lineReader struct {
	source  *bufio.Reader
	repair  func(number int, text []byte) string
	ahead   []line
	partial []byte
	number  int
	afterCR bool // the LF that may follow is not waited for
	err     error
}

// peek returns the line i places ahead. There is none past the end of the text
// or past a failure, which is left in err.
func (r *lineReader) peek(i int) (line, bool) {
	for len(r.ahead) <= i {
		l, ok := r.read()
		if !ok {
			return line{}, false
		}
		r.ahead = append(r.ahead, l)
	}
	return r.ahead[i], true
}

// skip passes n lines that peek has returned.
func (r *lineReader) skip(n int) {
	if n == len(r.ahead) {
		r.ahead = r.ahead[:0]
	} else {
		r.ahead = r.ahead[n:]
	}
}

// stalled reports whether looking further ahead would wait for the source.
func (r *lineReader) stalled() bool {
	data, _ := r.source.Peek(r.source.Buffered()) // cannot fail
	return !bytes.ContainsAny(bytes.TrimPrefix(data, []byte("\n")), "\r\n")
}

func (r *lineReader) read() (line, bool) {
	r.partial = r.partial[:0]
	for r.err == nil {
		if _, err := r.source.Peek(1); err != nil {
			if !errors.Is(err, io.EOF) {
				r.err = err
			} else if len(r.partial) > 0 {
				return r.finish(), true
			}
			break
		}
		ended := r.take()
		if len(r.partial) > maxLine {
			r.err = atLine(r.number+1, errLongLine)
		} else if ended {
			return r.finish(), true
		}
	}
	return line{}, false
}

// take moves buffered text to partial, and reports whether it ended the line.
func (r *lineReader) take() bool {
	data, _ := r.source.Peek(r.source.Buffered()) // neither Peek nor Discard can fail within the buffer
	start := 0
	if r.afterCR && data[0] == '\n' {
		start = 1
	}
	end := start
	for end < len(data) && data[end] != '\n' && data[end] != '\r' {
		end++
	}
	ended := end < len(data)
	r.afterCR = ended && data[end] == '\r'
	r.partial = append(r.partial, data[start:end]...)
	_, _ = r.source.Discard(min(end+1, len(data)))
	return ended
}

func (r *lineReader) finish() line {
	r.number++
	return line{r.number, r.repair(r.number, r.partial)}
}
