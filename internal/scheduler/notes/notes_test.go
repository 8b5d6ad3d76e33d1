package notes_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/scheduler/plan"
	"github.com/heed/heed/pkg/ratelimit"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, m *notes.Memory, source string, at time.Time, pace ratelimit.Snapshot) {
	t.Helper()
	if err := m.Save(t.Context(), at, []plan.Note{{Source: source, At: at, Lessons: plan.Lessons{Pace: pace}}}); err != nil {
		t.Fatal(err)
	}
}

func TestNewestNoteCountsButNoPauseIsShortened(t *testing.T) {
	s := storetest.Folder(t)
	one, other := must(notes.Open(t.Context(), s)), must(notes.Open(t.Context(), s))
	save(t, one, "shop", noon, ratelimit.Snapshot{Limit: 5, PausedUntil: noon.Add(time.Hour)})
	save(t, other, "shop", noon.Add(time.Second), ratelimit.Snapshot{Limit: 7})

	notes := must(notes.Open(t.Context(), s)).Notes()
	if want := (ratelimit.Snapshot{Limit: 7, PausedUntil: noon.Add(time.Hour)}); len(notes) != 1 || notes[0].Pace != want {
		t.Errorf("notes are %+v, want one with %+v", notes, want)
	}
}

func TestMergingKeepsOthersNotesAndDropsStaleOnes(t *testing.T) {
	dir := t.TempDir()
	s := must(store.OpenFolder(dir))
	busy := must(notes.Open(t.Context(), s))
	save(t, busy, "stale", noon.AddDate(-1, 0, 0), ratelimit.Snapshot{Limit: 1})
	save(t, must(notes.Open(t.Context(), s)), "other", noon, ratelimit.Snapshot{Limit: 2})
	for i := range 70 {
		save(t, busy, "shop", noon.Add(time.Duration(i)*time.Second), ratelimit.Snapshot{Limit: float64(i)})
	}
	limits := map[string]float64{}
	for _, n := range must(notes.Open(t.Context(), s)).Notes() {
		limits[n.Source] = n.Pace.Limit
	}
	if files := len(storetest.Files(t, dir)); files > 35 || !maps.Equal(limits, map[string]float64{"other": 2, "shop": 69}) {
		t.Errorf("%d files hold %v", files, limits)
	}
}

func TestFormat1OpensWhole(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	notes := must(notes.Open(t.Context(), must(store.OpenFolder(dir)))).Notes()
	again := fmt.Sprintf(`{"format":1,"notes":%s}`, must(json.Marshal(notes)))
	for _, stored := range storetest.Files(t, "testdata/format1") {
		if again != strings.TrimSpace(stored) {
			t.Errorf("the sample reads as\n%s", again)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	s := storetest.Folder(t)
	if err := store.PutBytes(t.Context(), s, "sources/next.json", []byte(`{"format":2,"notes":"of another shape"}`)); err != nil {
		t.Fatal(err)
	}
	var format *store.FormatError
	if _, err := notes.Open(t.Context(), s); !errors.As(err, &format) {
		t.Errorf("got %v, want a format error", err)
	}
}
