package store

import (
	"errors"
	"slices"
)

// ErrFull means that a remote store has no room left. Test for it with Full.
var ErrFull = errors.New("the store is full")

// Full reports whether a write failed for lack of space or quota.
// Such a write changes nothing, and works again once there is room.
func Full(err error) bool {
	return errors.Is(err, ErrFull) || slices.ContainsFunc(diskFull, func(full error) bool { return errors.Is(err, full) })
}
