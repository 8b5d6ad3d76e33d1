package bodies_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/tasks"
)

func body(n int, data []byte) bodies.Body {
	return bodies.Body{
		ID: tasks.ID{byte(n)}, ContentType: "text/html", SHA256: fmt.Sprintf("%x", sha256.Sum256(data)),
		Size: int64(len(data)), Reader: bytes.NewReader(data),
	}
}

func put(t *testing.T, w bodies.Writer, b bodies.Body) bodies.Place {
	t.Helper()
	ref, err := w.Put(t.Context(), "job", b)
	if err != nil {
		t.Error(err)
	}
	place, err := ref.Place("job")
	if err != nil {
		t.Error(err)
	}
	return place
}

func read(t *testing.T, from bodies.Reader, p bodies.Place) ([]byte, error) {
	r, err := from.Open(t.Context(), p)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	return data, errors.Join(err, r.Close())
}

// writers returns each kind of Writer, and a Reader for both.
func writers(t *testing.T) (map[string]bodies.Writer, bodies.Reader) {
	s, dir := storetest.Folder(t), t.TempDir()
	return map[string]bodies.Writer{"loose": bodies.NewLoose(dir), "packed": bodies.NewPacker(s)}, bodies.Reader{Store: s, Dir: dir}
}

func TestRoundTrip(t *testing.T) {
	sizes := []int{0, 1, bodies.Large, bodies.Large + 1}
	for i := range 60 {
		sizes = append(sizes, i*97)
	}
	kinds, from := writers(t)
	for kind, w := range kinds {
		var putting sync.WaitGroup
		want, places := make([][]byte, len(sizes)), make([]bodies.Place, len(sizes))
		for i, size := range sizes {
			want[i] = make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(want[i])
			putting.Go(func() { places[i] = put(t, w, body(i, want[i])) })
		}
		putting.Wait()
		for i, p := range places {
			if got, err := read(t, from, p); err != nil || !bytes.Equal(got, want[i]) {
				t.Errorf("%s body %d: %d bytes, %v", kind, i, len(got), err)
			}
		}

		// With gaps, a repeat, and bodies that are only half read.
		places, want = append(places[:40], places[7]), append(want[:40], want[7])
		var calls atomic.Int64
		err := from.Each(t.Context(), places, func(i int, r io.Reader) error {
			calls.Add(1)
			part := want[i][:len(want[i])/(1+i%2)]
			got, err := io.ReadAll(io.LimitReader(r, int64(len(part))))
			if !bytes.Equal(got, part) {
				t.Errorf("%s body %d differs in Each", kind, i)
			}
			return err
		})
		if err != nil || int(calls.Load()) != len(places) {
			t.Errorf("%s: Each made %d calls for %d bodies, %v", kind, calls.Load(), len(places), err)
		}
	}
}

func TestLaterAttemptLeavesEarlierBody(t *testing.T) {
	kinds, from := writers(t)
	for kind, w := range kinds {
		first := put(t, w, body(1, []byte("first")))
		put(t, w, body(1, []byte("first")))
		put(t, w, body(1, []byte("later")))
		if got, err := read(t, from, first); string(got) != "first" {
			t.Errorf("%s: %q, %v", kind, got, err)
		}
	}
}

func TestShortBodiesAreErrors(t *testing.T) {
	kinds, from := writers(t)
	for kind, w := range kinds {
		short := body(1, []byte("abc"))
		short.Size++
		if ref, err := w.Put(t.Context(), "job", short); err == nil {
			t.Errorf("%s: stored a short body as %q", kind, ref)
		}
		cut := put(t, w, body(2, []byte("abc")))
		cut.Size++
		if _, err := read(t, from, cut); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s: reading a cut body: %v", kind, err)
		}
	}
}

func TestNothingIsJournaledAfterBodiesThatCouldNotBeSynced(t *testing.T) {
	dir, record := t.TempDir(), storetest.Folder(t)
	loose := bodies.NewLoose(dir)
	journal := loose.SyncBefore(record)
	put(t, loose, body(1, []byte("kept")))
	if err := store.PutBytes(t.Context(), journal, "first", nil); err != nil {
		t.Fatal(err)
	}

	lost := put(t, loose, body(2, []byte("lost")))
	if err := os.Remove(filepath.Join(dir, lost.Path)); err != nil {
		t.Fatal(err)
	}
	for try := range 2 {
		if err := store.PutBytes(t.Context(), journal, "second", nil); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("try %d: %v; want the error of the body", try, err)
		}
	}
	if _, err := store.ReadAll(t.Context(), record, "second"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the write went through: %v", err)
	}
}

func TestFullDisk(t *testing.T) {
	storetest.SmallDisk(t, func(whileFull func(func())) {
		kinds, from := writers(t)
		large := make([]byte, 100<<10)
		for kind, w := range kinds {
			files := len(storetest.Files(t, from.Dir))
			whileFull(func() {
				if ref, err := w.Put(t.Context(), "job", body(1, large)); !store.Full(err) || ref != "" {
					t.Errorf("%s: %q, %v; want a full disk", kind, ref, err)
				}
			})
			if len(storetest.Files(t, from.Dir)) != files {
				t.Errorf("%s: part of the body was left", kind)
			}
			if got, err := read(t, from, put(t, w, body(1, large))); !bytes.Equal(got, large) {
				t.Errorf("%s, with room again: %v", kind, err)
			}
		}
	})
}

func TestPackerGathersWhileTheStoreIsBusy(t *testing.T) {
	s := storetest.Folder(t)
	synctest.Test(t, func(t *testing.T) {
		var (
			packs   atomic.Int64
			putting sync.WaitGroup
			free    = make(chan struct{})
		)
		packer := bodies.NewPacker(storetest.Faulty{Store: s, Hook: func(_ string, do func() error) error {
			<-free
			packs.Add(1)
			return do()
		}})
		impatient, giveUp := context.WithCancel(t.Context())
		putting.Go(func() {
			if _, err := packer.Put(impatient, "job", body(0, []byte("x"))); !errors.Is(err, context.Canceled) {
				t.Errorf("the caller that gave up: %v", err)
			}
		})
		for i := range 100 {
			putting.Go(func() {
				want := fmt.Append(nil, "page ", i)
				if got, err := read(t, bodies.Reader{Store: s}, put(t, packer, body(i, want))); !bytes.Equal(got, want) {
					t.Errorf("got %q, %v; want %q", got, err, want)
				}
			})
		}
		synctest.Wait()
		giveUp()
		synctest.Wait()
		close(free)
		putting.Wait()
		if packs.Load() > 3 {
			t.Errorf("%d packs; want the two in hand, and one for the rest", packs.Load())
		}
	})
}

func TestNames(t *testing.T) {
	w := bodies.NewLoose(t.TempDir())
	for contentType, want := range map[string]string{
		"Text/HTML; charset=utf-8": ".html", "application/ld+json": ".json", "text/javascript": ".txt",
		"application/x-msdownload": ".bin", "../../x": ".bin", "": ".bin",
	} {
		b := body(0xab, nil)
		b.ContentType, b.Evidence = contentType, true
		if got := put(t, w, b).Path; path.Dir(got) != "evidence/ab" || path.Ext(got) != want {
			t.Errorf("%q is stored at %s, want evidence/ab/*%s", contentType, got, want)
		}
	}
}

func FuzzPlaceStaysInside(f *testing.F) {
	for _, ref := range []string{
		"bodies/ab/x.html 5", "evidence/x 5 2026/p 7", "bodies/../results.jsonl 5", "summary.json 1", "/bodies/x 1",
		"bodies/x 5 ../../other/packs/p 0", "bodies/x -1", "bodies/x 9223372036854775807 p 1", "",
	} {
		f.Add(ref)
	}
	f.Fuzz(func(t *testing.T, ref string) {
		p, err := bodies.Ref(ref).Place("job")
		if err != nil {
			return
		}
		top, _, _ := strings.Cut(path.Clean(p.Path), "/")
		if top != bodies.Folder && top != bodies.EvidenceFolder || p.Size < 0 || p.Offset+p.Size < 0 ||
			p.Key != "" && !strings.HasPrefix(path.Clean(p.Key), "jobs/job/packs/") {
			t.Errorf("%q leads to %+v", ref, p)
		}
	})
}
