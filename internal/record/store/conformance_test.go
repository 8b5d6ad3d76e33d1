package store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
)

// TestConformance holds every kind of store to the same promises.
func TestConformance(t *testing.T) {
	kinds := map[string]func(*testing.T) string{
		"folder": func(t *testing.T) string { return storetest.Folder(t).URL("") },
		"s3":     func(t *testing.T) string { return storetest.S3(t, nil) },
	}
	promises := map[string]func(*testing.T, store.Store){
		"round trip": roundTrip, "ranges": ranges, "listing": listing, "deleting": deleting,
		"one creator": oneCreator, "whole or absent": wholeOrAbsent, "bad keys": badKeys, "cancelling": cancelling,
	}
	for kind, url := range kinds {
		for name, promise := range promises {
			t.Run(kind+"/"+name, func(t *testing.T) { promise(t, open(t, url(t))) })
		}
		t.Run(kind+"/formats", func(t *testing.T) { formats(t, url(t)) })
	}
}

func open(t *testing.T, url string) store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), url)
	check(t, err)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, s store.Store, key, text string) {
	t.Helper()
	check(t, store.PutBytes(t.Context(), s, key, []byte(text)))
}

func wantObject(t *testing.T, s store.Store, key, want string) {
	t.Helper()
	if got, err := store.ReadAll(t.Context(), s, key); err != nil || string(got) != want {
		t.Errorf("%s holds %.40q, %v; want %.40q", key, got, err, want)
	}
}

func wantKeys(t *testing.T, s store.Store, prefix string, want ...string) {
	t.Helper()
	var got []string
	for key, err := range s.List(t.Context(), prefix) {
		check(t, err)
		got = append(got, key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("List(%q) = %q, want %q", prefix, got, want)
	}
	var objects, wantObjects []store.Object
	for object, err := range s.Objects(t.Context(), prefix) {
		check(t, err)
		objects = append(objects, object)
	}
	for _, key := range want {
		data, err := store.ReadAll(t.Context(), s, key)
		check(t, err)
		wantObjects = append(wantObjects, store.Object{Key: key, Size: int64(len(data))})
	}
	if !slices.Equal(objects, wantObjects) {
		t.Errorf("Objects(%q) = %v, want %v", prefix, objects, wantObjects)
	}
}

func listError(ctx context.Context, s store.Store, prefix string) error {
	for _, err := range s.List(ctx, prefix) {
		if err != nil {
			return err
		}
	}
	return nil
}

func roundTrip(t *testing.T, s store.Store) {
	const key = "a/b é+%20#?.bin"
	for _, text := range []string{"first", "", strings.Repeat("\x00\xff\r\n", 100_000)} {
		put(t, s, key, text)
		wantObject(t, s, key, text)
	}
	check(t, s.Put(t.Context(), key, iotest.HalfReader(strings.NewReader("streamed")), 8))
	wantObject(t, s, key, "streamed")
	wantKeys(t, s, "a/", key)
	for _, missing := range []string{"a", "a/c", "b/c"} {
		if _, err := s.Get(t.Context(), missing); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Get(%q): %v, want ErrNotFound", missing, err)
		}
	}
}

func ranges(t *testing.T, s store.Store) {
	put(t, s, "digits", "0123456789")
	for _, c := range []struct {
		offset, length int64
		want           string
	}{{0, 1, "0"}, {0, 10, "0123456789"}, {3, 4, "3456"}, {8, 9, "89"}, {4, 0, ""}, {0, 0, ""}, {10, 1, ""}, {99, 1, ""}} {
		r, err := s.GetRange(t.Context(), "digits", c.offset, c.length)
		check(t, err)
		got, err := io.ReadAll(r)
		check(t, errors.Join(err, r.Close()))
		if string(got) != c.want {
			t.Errorf("%d bytes at %d = %q, want %q", c.length, c.offset, got, c.want)
		}
	}
	if _, err := s.GetRange(t.Context(), "digits", -1, 1); err == nil {
		t.Error("a negative offset was accepted")
	}
	if _, err := s.GetRange(t.Context(), "missing", 0, 0); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a range of a missing object: %v", err)
	}
}

func listing(t *testing.T, s store.Store) {
	keys := []string{"j/a-1", "j/a.x", "j/a/1", "j/a/2/deep", "j/a0", "j/b"}
	for _, key := range slices.Backward(keys) {
		put(t, s, key, "")
	}
	wantKeys(t, s, "", append([]string{"format.json"}, keys...)...)
	wantKeys(t, s, "j/a", keys[:5]...)
	wantKeys(t, s, "j/a/", keys[2:4]...)
	wantKeys(t, s, "nothing/")
	for _, err := range s.List(t.Context(), "j/") {
		if err != nil {
			t.Error(err)
		}
		break // the runtime panics if the listing goes on
	}
}

func deleting(t *testing.T, s store.Store) {
	put(t, s, "top/one/deep/a", "x")
	put(t, s, "top/two/b", "x")
	if names, err := store.Folders(t.Context(), s, "top"); err != nil || !slices.Equal(names, []string{"one", "two"}) {
		t.Errorf("the folders are %v, %v", names, err)
	}
	check(t, s.DeleteAll(t.Context(), "top/"))
	for _, key := range []string{"j/a/1", "j/a/2/deep", "j/ab/1", "j/c"} {
		put(t, s, key, "x")
	}
	for range 2 {
		check(t, s.Delete(t.Context(), "j/c"))
		check(t, s.DeleteAll(t.Context(), "j/a/"))
		wantKeys(t, s, "j/", "j/ab/1")
	}
}

func oneCreator(t *testing.T, s store.Store) {
	var (
		rivals sync.WaitGroup
		errs   [12]error
	)
	for i := range errs {
		rivals.Go(func() { errs[i] = s.Create(t.Context(), "claims/1", fmt.Append(nil, i)) })
	}
	rivals.Wait()
	winner := slices.Index(errs[:], nil)
	for i, err := range errs {
		if i != winner && !errors.Is(err, store.ErrExists) {
			t.Errorf("rival %d: %v, want ErrExists", i, err)
		}
	}
	wantObject(t, s, "claims/1", fmt.Sprint(winner))
}

func wholeOrAbsent(t *testing.T, s store.Store) {
	put(t, s, "k/old", "old")
	for name, reader := range map[string]func() io.Reader{
		"short":         func() io.Reader { return strings.NewReader("123") },
		"long":          func() io.Reader { return strings.NewReader("1234567") },
		"a long stream": func() io.Reader { return iotest.OneByteReader(strings.NewReader("1234567")) },
		"broken":        func() io.Reader { return iotest.TimeoutReader(strings.NewReader("123")) },
	} {
		for _, key := range []string{"k/old", "k/new"} {
			if s.Put(t.Context(), key, reader(), 5) == nil {
				t.Errorf("%s: stored as 5 bytes", name)
			}
		}
	}
	wantObject(t, s, "k/old", "old")
	wantKeys(t, s, "k/", "k/old")
}

func badKeys(t *testing.T, s store.Store) {
	ctx := t.Context()
	for _, key := range []string{"../out", "a/../../out", "/abs", "a//b", ".hidden", "a/.draft-1", `a\b`, "c:d", "a\nb"} {
		_, err := s.Get(ctx, key)
		for i, err := range []error{
			err, store.PutBytes(ctx, s, key, nil), s.Create(ctx, key, nil), s.Delete(ctx, key), s.DeleteAll(ctx, key+"/"), listError(ctx, s, key),
		} {
			if !errors.Is(err, store.ErrBadKey) {
				t.Errorf("call %d with %q: %v, want ErrBadKey", i, key, err)
			}
		}
	}
	for _, prefix := range []string{"", "/", "format"} {
		if err := s.DeleteAll(ctx, prefix); !errors.Is(err, store.ErrBadKey) {
			t.Errorf("DeleteAll(%q): %v, want ErrBadKey", prefix, err)
		}
	}
	wantKeys(t, s, "", "format.json")
}

func cancelling(t *testing.T, s store.Store) {
	put(t, s, "j/1", "x")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Get(ctx, "j/1")
	for i, err := range []error{err, listError(ctx, s, "j/"), store.PutBytes(ctx, s, "j/2", nil), s.DeleteAll(ctx, "j/")} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: %v, want it cancelled", i, err)
		}
	}
	wantKeys(t, s, "j/", "j/1")
}

func formats(t *testing.T, url string) {
	s := open(t, url)
	wantObject(t, open(t, url), "format.json", "{\"format\":1}\n")

	put(t, s, "format.json", `{"format":2,"more":true}`)
	_, err := store.Open(t.Context(), url)
	if newer, ok := errors.AsType[*store.FormatError](err); !ok || newer.Found != 2 || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer store: %v", err)
	}
	wantObject(t, s, "format.json", `{"format":2,"more":true}`)
	wantKeys(t, s, "", "format.json")

	put(t, s, "format.json", "someone else's")
	if _, err := store.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "format.json") {
		t.Errorf("a damaged mark: %v", err)
	}
}
