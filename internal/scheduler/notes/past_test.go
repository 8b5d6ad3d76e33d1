package notes_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/internal/scheduler/notes"
)

func TestPastsAreCarriedOnWithinBounds(t *testing.T) {
	s := storetest.Folder(t)
	first := []notes.Past{{Source: "shop", At: noon, Limits: &config.Limits{Concurrency: 7}, Changes: make([]journal.Change, 20)}}
	for i := range notes.MaxPasts - 1 {
		first = append(first, notes.Past{Source: fmt.Sprint(i), At: noon.Add(time.Duration(i+1) * time.Second)})
	}
	next := noon.Add(time.Hour)
	second := []notes.Past{{Source: "shop", At: next, Changes: []journal.Change{{Kind: "operator"}}}, {Source: "new", At: next}}
	if err := errors.Join(notes.AddPasts(t.Context(), s, first), notes.AddPasts(t.Context(), s, second)); err != nil {
		t.Fatal(err)
	}

	all := must(notes.ReadPasts(t.Context(), s))
	if _, kept := all["0"]; kept || len(all) != notes.MaxPasts {
		t.Errorf("%d pasts are kept; the oldest: %t", len(all), kept)
	}
	if shop := all["shop"]; shop.Limits.Concurrency != 7 || len(shop.Changes) != 20 || shop.Changes[19].Kind != "operator" {
		t.Errorf("got %+v", shop)
	}
}

func TestPastFormat1OpensWhole(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/past1")); err != nil {
		t.Fatal(err)
	}
	all := must(notes.ReadPasts(t.Context(), must(store.OpenFolder(dir))))
	again := fmt.Sprintf(`{"format":1,"sources":[%s]}`, must(json.Marshal(all["shop"])))
	if again != strings.TrimSpace(string(must(os.ReadFile("testdata/past1/past.json")))) {
		t.Errorf("the sample reads as\n%s", again)
	}
}

func TestNewerPastsAreNotOverwritten(t *testing.T) {
	s := storetest.Folder(t)
	if err := store.PutBytes(t.Context(), s, "past.json", []byte(`{"format":2,"sources":"of another shape"}`)); err != nil {
		t.Fatal(err)
	}
	var format *store.FormatError
	if err := notes.AddPasts(t.Context(), s, []notes.Past{{Source: "shop"}}); !errors.As(err, &format) {
		t.Errorf("got %v, want a format error", err)
	}
}
