package input

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

const bufferSize = 64 << 10

var (
	errStopped = errors.New("the caller wants no more rows")
	errEmpty   = errors.New("the list holds no URL")
)

// A parser is one reading of one list. Its methods that yield a row return
// errStopped once the caller has had enough.
type parser struct {
	Options
	name        string
	live        bool // so a row must not wait for the lines after it
	yield       func(journal.Task, error) bool
	rows        int
	titlesFirst bool             // in text, each URL comes after its title
	codePage    *charmap.Charmap // guessed at the first text that is not UTF-8
}

func (p *parser) read(source io.Reader) error {
	r, head, err := unpack(source)
	if err != nil {
		return err
	}
	if strings.HasPrefix(head, zipMark) {
		return p.readWorkbook(r)
	}
	decoded, err := decode(r, head, p.Encoding)
	if err != nil {
		return err
	}
	text := bufio.NewReaderSize(&sticky{source: decoded}, bufferSize)
	if startsAsJSON(text) {
		return p.readJSON(&scanner{source: text, line: 1})
	}
	return p.readLines(&lineReader{source: text, repair: p.repair})
}

func (p *parser) task(line int, t tasks.Task) error {
	return p.emit(journal.Task{ID: t.ID(), Task: t, Line: line})
}

// url yields the task that gets text, or the reason why text is no URL.
func (p *parser) url(line int, text string, meta json.RawMessage) error {
	url, err := readURL(text)
	if err != nil {
		return p.problem(line, text, meta, err)
	}
	return p.task(line, tasks.Task{URL: url, Meta: meta})
}

// problem yields a line that is no task. Its id leaves out the line's number,
// to hold when lines are added above, and is never a real task's, since no
// method has a space in it.
func (p *parser) problem(line int, text string, meta json.RawMessage, why error) error {
	return p.emit(journal.Task{
		ID:      tasks.Task{Method: "no task", Body: text, Location: string(meta), IdempotencyKey: why.Error()}.ID(),
		Task:    tasks.Task{URL: shorten(withoutSecrets(text), 1000), Meta: meta},
		Line:    line,
		Problem: atLine(line, why).Error(),
	})
}

func (p *parser) emit(row journal.Task) error {
	p.rows++
	if !p.yield(row, nil) {
		return errStopped
	}
	return nil
}

func (p *parser) heading(line int, text string) {
	p.notice("line %d: skipped the heading %q", line, excerpt(text))
}

func (p *parser) notice(format string, args ...any) {
	if p.Notice != nil {
		p.Notice(p.name + ": " + fmt.Sprintf(format, args...))
	}
}

func atLine(line int, err error) error {
	return fmt.Errorf("line %d: %w", line, err)
}

// excerpt makes text fit for a message.
func excerpt(text string) string {
	return shorten(withoutSecrets(text), 200)
}

var (
	// private matches from the first field of a JSON task that may hold a secret.
	private = regexp.MustCompile(`(?is)["']?\b(headers|body)["']?\s*:.*`)
	// password matches within a URL that stands among other text.
	password = regexp.MustCompile(`(:(?:\\?/)+[^\s/:@"]*:)[^\s/"]*@`)
)

func withoutSecrets(text string) string {
	text = private.ReplaceAllString(shorten(trim(text), weburl.MaxLength), "…")
	return password.ReplaceAllString(weburl.Redact(text), "${1}xxxxx@")
}

func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}

// sticky repeats its source's first error. A bufio.Reader reports an error only
// once, so a look ahead would swallow it, and a terminal would need a second
// Ctrl-D.
type sticky struct {
	source io.Reader
	err    error
}

func (s *sticky) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.source.Read(p)
	}
	return n, s.err
}
