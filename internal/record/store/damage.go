package store

import (
	"errors"
	"fmt"
)

// A DamageError says that an object which was stored is missing, or no longer holds what it should.
// Unlike an outage, it does not pass by itself.
type DamageError struct {
	Key string // a * stands for the part of a missing object's key that is unknown
	Err error  // ErrNotFound if it is missing
}

func (e *DamageError) Error() string {
	if errors.Is(e.Err, ErrNotFound) {
		return e.Key + " is missing"
	}
	return fmt.Sprintf("%s is damaged: %v", e.Key, e.Err)
}

func (e *DamageError) Unwrap() error { return e.Err }

// Damaged reports whether err comes from a *DamageError.
func Damaged(err error) bool {
	_, damaged := errors.AsType[*DamageError](err)
	return damaged
}

// Expected takes the error of reading an object that must be there, and makes its absence a *DamageError.
func Expected(key string, err error) error {
	if errors.Is(err, ErrNotFound) {
		return &DamageError{Key: key, Err: ErrNotFound}
	}
	return err
}
