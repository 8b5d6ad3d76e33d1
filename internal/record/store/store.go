// Package store keeps objects under slash-separated keys, in a folder or an S3 bucket.
//
// The store is heed's only record. An object is either whole or absent, and a write that has
// returned survives a crash of the process or the machine.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"strings"
)

var (
	// ErrNotFound means that no object has the key.
	ErrNotFound = errors.New("no such object")
	// ErrExists means that Create found its key taken.
	ErrExists = errors.New("object already exists")
	// ErrBadKey means that a key or prefix could reach outside the store, or is not portable.
	ErrBadKey = errors.New("invalid key")
	// ErrBadURL means that Open was given something other than a store's URL.
	ErrBadURL = errors.New("invalid store URL")
)

// A Reader reads a store. It is safe for concurrent use.
type Reader interface {
	// Get opens an object, or fails with ErrNotFound.
	Get(ctx context.Context, key string) (io.ReadCloser, error)
	// GetRange is Get for at most length bytes from offset on.
	GetRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error)
	// List yields every key that starts with prefix, in byte order. An error ends it.
	// Rely on the order only within one folder: SeaweedFS puts "a/1" before "a-1".
	List(ctx context.Context, prefix string) iter.Seq2[string, error]
	// Objects is List with each object's size, which may cost more.
	Objects(ctx context.Context, prefix string) iter.Seq2[Object, error]
}

// An Object is what a listing says of one.
type Object struct {
	Key  string
	Size int64
}

// Keys makes the result of List from that of Objects.
func Keys(objects iter.Seq2[Object, error]) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for object, err := range objects {
			if !yield(object.Key, err) {
				return
			}
		}
	}
}

// A Store is a Reader that can also be written.
type Store interface {
	Reader
	// Put writes exactly size bytes from r, atomically and durably, over any older object.
	Put(ctx context.Context, key string, r io.Reader, size int64) error
	// Create is Put for a key that must be new. Of several callers, all but one get ErrExists.
	Create(ctx context.Context, key string, data []byte) error
	// Delete removes an object. A missing one is no error.
	Delete(ctx context.Context, key string) error
	// DeleteAll removes every object under prefix, which must end in a slash.
	DeleteAll(ctx context.Context, prefix string) error
	// URL says where other programs find an object. It holds no credentials.
	URL(key string) string
}

// Open opens the store at file:///PATH or s3://BUCKET/PREFIX?endpoint=URL&region=NAME.
// S3's credentials come from the usual AWS variables, shared files or role, and its bucket must exist.
// A store in a newer format is refused with a *FormatError and left untouched.
func Open(ctx context.Context, rawURL string) (Store, error) {
	u, err := url.Parse(rawURL)
	if err != nil { // err would quote the URL, and any password in it
		return nil, fmt.Errorf("%w: want file:///PATH or s3://BUCKET/PREFIX", ErrBadURL)
	}
	switch u.Scheme {
	case "file":
		dir, err := folderOf(u)
		if err != nil {
			return nil, err
		}
		return OpenFolder(dir)
	case "s3":
		return openBucket(ctx, u)
	default:
		u.RawQuery = "" // an endpoint there may hold a password
		return nil, fmt.Errorf("%w %q: want file:///PATH or s3://BUCKET/PREFIX", ErrBadURL, u.Redacted())
	}
}

// ReadAll returns a whole object.
func ReadAll(ctx context.Context, from Reader, key string) ([]byte, error) {
	r, err := from.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	return data, nil
}

// Has reports whether there is an object with a key. It reads the object, which should be small.
func Has(ctx context.Context, from Reader, key string) (bool, error) {
	_, err := ReadAll(ctx, from, key)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// PutBytes is Put for an object that is already in memory.
func PutBytes(ctx context.Context, to Store, key string, data []byte) error {
	return to.Put(ctx, key, bytes.NewReader(data), int64(len(data)))
}

// ValidKey accepts the keys that stay inside a store and mean the same in every kind: names
// joined by single slashes, none starting with a dot, with no backslash, colon or control character.
func ValidKey(key string) error {
	unportable := func(r rune) bool { return r < ' ' || r == 0x7f || r == '\\' || r == ':' }
	if !fs.ValidPath(key) || strings.Contains("/"+key, "/.") || strings.ContainsFunc(key, unportable) {
		return fmt.Errorf("%w %q", ErrBadKey, key)
	}
	return nil
}

// validPrefix accepts whatever a valid key can start with.
func validPrefix(prefix string) error {
	if ValidKey(prefix+"x") != nil {
		return fmt.Errorf("%w prefix %q", ErrBadKey, prefix)
	}
	return nil
}

// validFolder accepts a prefix that names a folder below the top.
func validFolder(prefix string) error {
	if !strings.HasSuffix(prefix, "/") {
		return fmt.Errorf("%w prefix %q: it must end in a slash", ErrBadKey, prefix)
	}
	return validPrefix(prefix)
}

func validRange(key string, offset, length int64) error {
	if offset < 0 || length < 0 {
		return fmt.Errorf("read %s: invalid range of %d bytes at %d", key, length, offset)
	}
	return nil
}
