package ticket

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/heed/heed/pkg/tasks"
)

// A Token names one release of one request, and is never used again. It also names the attempt,
// so that a scheduler can take over tickets that another one released.
type Token struct {
	Serial  string
	Job     string // empty for an errand
	Task    tasks.ID
	Attempt int
}

// String is the form that the ledger keeps. It needs no escaping in JSON.
func (t Token) String() string {
	if t.Job == "" {
		return t.Serial
	}
	return t.Serial + "/" + t.Job + "/" + t.Task.String() + "/" + strconv.Itoa(t.Attempt)
}

// ParseToken reads what String wrote.
func ParseToken(text string) (Token, error) {
	parts := strings.Split(text, "/")
	if len(parts) == 1 {
		return Token{Serial: text}, nil
	}
	if len(parts) != 4 || parts[1] == "" {
		return Token{}, fmt.Errorf("token %q: want serial/job/task/attempt", text)
	}
	id, idErr := tasks.ParseID(parts[2])
	attempt, attemptErr := strconv.Atoi(parts[3])
	if err := cmp.Or(idErr, attemptErr); err != nil {
		return Token{}, fmt.Errorf("token %q: %w", text, err)
	}
	return Token{Serial: parts[0], Job: parts[1], Task: id, Attempt: attempt}, nil
}

// MarshalText implements encoding.TextMarshaler.
func (t Token) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Token) UnmarshalText(text []byte) (err error) {
	*t, err = ParseToken(string(text))
	return err
}
