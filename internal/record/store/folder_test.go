package store_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
)

func TestOpenRefusesOtherURLs(t *testing.T) {
	for _, url := range []string{"", "/a/path", "gs://k:hunter2@bucket?key=hunter2", "s3://k:hunter2%zz@bucket"} {
		if _, err := store.Open(t.Context(), url); !errors.Is(err, store.ErrBadURL) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v; want ErrBadURL with no secret", url, err)
		}
	}
}

func TestFullDiskChangesNothing(t *testing.T) {
	storetest.SmallDisk(t, func(whileFull func(func())) {
		dir, large := t.TempDir(), strings.Repeat("x", 1<<20)
		s, err := store.OpenFolder(dir)
		check(t, err)
		put(t, s, "old", "old")
		before := storetest.Files(t, dir)
		whileFull(func() {
			for _, err := range []error{store.PutBytes(t.Context(), s, "old", []byte(large)), s.Create(t.Context(), "new", []byte(large))} {
				if !store.Full(err) {
					t.Errorf("%v, want a full disk", err)
				}
			}
		})
		if !maps.Equal(before, storetest.Files(t, dir)) {
			t.Error("the failed writes left a trace")
		}
		check(t, s.Create(t.Context(), "new", []byte(large)))
	})
}

func TestVanishedFolderIsDownAndNotEmpty(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	s, err := store.OpenFolder(dir)
	check(t, err)
	put(t, s, "j/1", "x")
	check(t, os.Rename(dir, dir+".away"))
	_, err = s.Get(t.Context(), "j/1")
	for i, err := range []error{err, listError(t.Context(), s, "j/"), store.PutBytes(t.Context(), s, "j/2", nil), s.Delete(t.Context(), "j/1")} {
		if err == nil || errors.Is(err, store.ErrNotFound) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	check(t, os.Rename(dir+".away", dir))
	wantKeys(t, s, "j/", "j/1")
}

func TestAbandonedDraftIsUnseenAndSwept(t *testing.T) {
	dir := t.TempDir()
	s, err := store.OpenFolder(dir)
	check(t, err)
	put(t, s, "k", "old")
	before := storetest.Files(t, dir)
	d, err := store.NewDraft(filepath.Join(dir, "k"))
	check(t, err)
	_, err = d.WriteString("half")
	check(t, errors.Join(err, d.Close()))

	wantObject(t, s, "k", "old")
	wantKeys(t, s, "", "format.json", "k")
	store.SweepDrafts(dir)
	if !maps.Equal(before, storetest.Files(t, dir)) {
		t.Error("the draft is still there")
	}
}

func TestGroupWritesNewAndReplacedFiles(t *testing.T) {
	var group store.Group
	dir := t.TempDir()
	for _, files := range []int{1, 60} {
		var writers sync.WaitGroup
		want := map[string]string{}
		for i := range files {
			name, text := fmt.Sprintf("%d/%d", i%3, i), fmt.Sprint(i, " of ", files)
			want[name] = text
			writers.Go(func() {
				if err := group.Write(filepath.Join(dir, name), strings.NewReader(text), int64(len(text))); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		check(t, group.Sync())
		if got := storetest.Files(t, dir); !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
