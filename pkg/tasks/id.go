package tasks

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ID identifies a task. Its text form is 24 hexadecimal digits.
type ID [12]byte

// ID hashes the task's method, URL, body, headers, location and idempotency
// key. It ignores the URL's fragment, the letter case of the method and of
// header names, and the order of different headers. It is the same on every
// machine and in every release.
func (t Task) ID() ID {
	url, _, _ := strings.Cut(t.URL, "#")
	var scratch [512]byte
	b := scratch[:0]
	for _, part := range [...]string{t.method(), url, t.Body, t.Location, t.IdempotencyKey} {
		b = appendPart(b, part)
	}
	if len(t.Header) > 0 {
		b = appendHeader(b, t.Header)
	}
	sum := sha256.Sum256(b)
	return ID(sum[:len(ID{})])
}

// appendPart prefixes part with its length, so that no two tasks share an encoding.
func appendPart(b []byte, part string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(part))), part...)
}

func appendHeader(b []byte, header map[string][]string) []byte {
	names := slices.SortedFunc(maps.Keys(header), func(x, y string) int {
		return cmp.Or(strings.Compare(strings.ToLower(x), strings.ToLower(y)), strings.Compare(x, y))
	})
	for _, name := range names {
		for _, value := range header[name] {
			b = appendPart(appendPart(b, strings.ToLower(name)), value)
		}
	}
	return b
}

// ParseID reads the text form of an ID.
func ParseID(text string) (ID, error) {
	var id ID
	err := id.UnmarshalText([]byte(text))
	return id, err
}

// String returns the text form.
func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. An error leaves id as it was.
func (id *ID) UnmarshalText(text []byte) error {
	var parsed ID
	digits := hex.EncodedLen(len(parsed))
	if len(text) == digits {
		if _, err := hex.Decode(parsed[:], text); err == nil {
			*id = parsed
			return nil
		}
	}
	return fmt.Errorf("%.40q is not a task id: want %d hexadecimal digits", text, digits)
}
