package memory_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/journal"
	"github.com/heed/heed/internal/memory"
	"github.com/heed/heed/internal/store"
	"github.com/heed/heed/internal/store/storetest"
)

func TestPastsAreCarriedOnWithinBounds(t *testing.T) {
	s := storetest.Folder(t)
	first := []memory.Past{{Source: "shop", At: noon, Limits: &config.Limits{Concurrency: 7}, Changes: make([]journal.Change, 20)}}
	for i := range memory.MaxPasts - 1 {
		first = append(first, memory.Past{Source: fmt.Sprint(i), At: noon.Add(time.Duration(i+1) * time.Second)})
	}
	next := noon.Add(time.Hour)
	second := []memory.Past{{Source: "shop", At: next, Changes: []journal.Change{{Kind: "operator"}}}, {Source: "new", At: next}}
	if err := errors.Join(memory.AddPasts(t.Context(), s, first), memory.AddPasts(t.Context(), s, second)); err != nil {
		t.Fatal(err)
	}

	all := must(memory.ReadPasts(t.Context(), s))
	if _, kept := all["0"]; kept || len(all) != memory.MaxPasts {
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
	all := must(memory.ReadPasts(t.Context(), must(store.OpenFolder(dir))))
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
	if err := memory.AddPasts(t.Context(), s, []memory.Past{{Source: "shop"}}); !errors.As(err, &format) {
		t.Errorf("got %v, want a format error", err)
	}
}
