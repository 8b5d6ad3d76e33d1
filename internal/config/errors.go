package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Error is one thing wrong with a config. Parsing returns all that it finds,
// up to ten, joined, a line for each.
type Error struct {
	// File is the name given to the parser.
	File string
	// Line counts from 1; it is 0 for a fault of the whole file.
	Line int
	// Key is the path to the setting, such as "sources.shop.rate", or "".
	Key     string
	Message string
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place += " line " + strconv.Itoa(e.Line)
	}
	parts := []string{strings.TrimSpace(place), e.Key, e.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

const maxFaults = 10

// fail records a fault, once however many aliases lead to it.
func (d *document) fail(line int, key, message string) {
	d.failures++
	same := func(e *Error) bool { return e.Line == line && e.Message == message }
	if len(d.faults) < maxFaults && !slices.ContainsFunc(d.faults, same) {
		d.faults = append(d.faults, &Error{File: d.name, Line: line, Key: key, Message: message})
	}
}

// err joins the faults in the order of their lines.
func (d *document) err() error {
	slices.SortStableFunc(d.faults, func(a, b *Error) int { return cmp.Compare(a.Line, b.Line) })
	errs := make([]error, len(d.faults))
	for i, fault := range d.faults {
		errs[i] = fault
	}
	return errors.Join(errs...)
}

// show quotes a value for a message, unless it looks like a secret that was
// put in the wrong place. Keys that are meant for secrets never show their value.
func show(value string) string {
	if len(value) > 80 || secretLike.MatchString(value) {
		return "the value"
	}
	return strconv.Quote(value)
}

// secretLike matches credentials in a URL, a query, and a long run such as a token.
var secretLike = regexp.MustCompile(`@|://|\?.*=|[A-Za-z0-9_+=-]{20,}`)

var keyLike = regexp.MustCompile(`^[\pL\pN_.$*<-]*`)

// showKey returns the start of a key. A slip such as {password:hunter2}, with
// no space, makes the value a part of the key.
func showKey(key string) string {
	start := fmt.Sprintf("%.64s", keyLike.FindString(key))
	if start != key {
		start += "…"
	}
	return start
}

// showName quotes a key for a message, unless it looks like a secret.
func showName(key string) string {
	key = showKey(key)
	if secretLike.MatchString(key) {
		return "a key"
	}
	return "the key " + strconv.Quote(key)
}

// Nearest returns the choice that word is most likely a slip for, or "".
func Nearest(word string, choices []string) string {
	if len(word) > 64 {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", 0
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(choice))
		near := distance <= max(1, min(len(word), len(choice))/2) ||
			len(word) >= 3 && len(choice) >= 3 && (strings.Contains(choice, word) || strings.Contains(word, choice))
		if near && (best == "" || distance < least) {
			best, least = choice, distance
		}
	}
	return best
}

// advise offers the choice nearest to word, or else all of them.
func advise(word string, choices []string) string {
	if near := Nearest(word, choices); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return "want " + either(choices)
}

// either lists choices as "a, b or c".
func either(choices []string) string {
	if last := len(choices) - 1; last > 0 {
		return strings.Join(choices[:last], ", ") + " or " + choices[last]
	}
	return strings.Join(choices, "")
}
