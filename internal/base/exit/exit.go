// Package exit is the one place that says how heed's programs end.
package exit

import (
	"errors"
	"fmt"
)

// A Code is a process's exit status.
type Code int

// The exit codes that scripts may rely on.
const (
	OK       Code = 0 // finished
	Error    Code = 1 // anything not named below
	BadUsage Code = 2 // bad usage, config or input file
	Failures Code = 3 // finished, but too much failed, or nothing completed
	Deferred Code = 4 // work is left: run it again later
)

// Error makes a Code an ending that has been explained already and needs no message.
func (c Code) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usage marks err as the caller's mistake. It returns nil for nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// Usagef formats an error that is the caller's mistake.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// Of returns the code that err ends a program with, and the message to print, if any.
func Of(err error) (code Code, message string) {
	switch {
	case err == nil:
		return OK, ""
	case errors.As(err, &code):
		return code, ""
	case errors.As(err, &usageError{}):
		return BadUsage, err.Error()
	}
	return Error, err.Error()
}
