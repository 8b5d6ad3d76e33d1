package input

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

func TestShardsDealOutEverySourceOnce(t *testing.T) {
	c, err := config.Parse("test", []byte(`sources: {shop: {hosts: ["*.shop.example"]}}`), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	var rows []journal.Task
	for i := range 300 {
		for _, format := range []string{"https://h%d.example/", "https://h%d.shop.example/", "no URL %d"} {
			rows = append(rows, journal.Task{Task: tasks.Task{URL: fmt.Sprintf(format, i)}})
		}
	}
	seen := map[string]int{}
	for i := 1; i <= 4; i++ {
		kept, shop := Shard{i, 4}.Filter(c, rows), 0
		for _, row := range kept {
			seen[row.URL]++
			shop += strings.Count(row.URL, ".shop.")
		}
		if shop != 0 && shop != 300 || len(kept)-shop < 100 {
			t.Errorf("shard %d has %d rows, %d of them the shop's", i, len(kept), shop)
		}
	}
	for _, row := range rows {
		if seen[row.URL] != 1 {
			t.Errorf("%s is in %d shards", row.URL, seen[row.URL])
		}
	}
}

func TestTheHashOfASourceNeverChanges(t *testing.T) {
	// SHA-256 of "example.com" starts a379a6f6eeafb9a5.
	if !(Shard{0xa5 + 1, 256}).holds("example.com") {
		t.Error("example.com has moved to another shard")
	}
}

func TestParseShard(t *testing.T) {
	if s, err := ParseShard("2/4"); err != nil || s.String() != "2/4" {
		t.Errorf("got %v, %v", s, err)
	}
	for _, text := range []string{"", "0/4", "5/4", "1", "1/0", "-1/-1", "a/b", "1/2/3"} {
		if _, err := ParseShard(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestAFeedJoinsItsListsInOrder(t *testing.T) {
	var want []string
	for i := range (sentParts+1)*partRows + 10 {
		want = append(want, fmt.Sprintf("https://example.com/%d", i))
	}
	file := filepath.Join(t.TempDir(), "list.txt")
	if err := os.WriteFile(file, []byte(strings.Join(want[1:len(want)-1], "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		feed, err := OpenFeed(t.Context(), Lists{Args: []string{want[0], file, "-"}, Stdin: strings.NewReader(want[len(want)-1])})
		if err != nil {
			t.Fatal(err)
		}
		defer feed.Close()
		var got []string
		var sizes [][]int
		for batch, err := range feed.Batches(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			sizes = append(sizes, sizesOf(batch.Parts))
			for _, row := range slices.Concat(batch.Parts...) {
				got = append(got, row.URL)
			}
		}
		if !slices.Equal(got, want) || !reflect.DeepEqual(sizes, [][]int{slices.Repeat([]int{partRows}, sentParts), {partRows, 10}}) {
			t.Errorf("got %d rows in batches of %v", len(got), sizes)
		}
	})
}

func sizesOf(parts [][]journal.Task) (sizes []int) {
	for _, part := range parts {
		sizes = append(sizes, len(part))
	}
	return sizes
}

func TestRowsFromASlowPipeDoNotWaitForItsEndAndWholePartsGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer func() { _ = w.Close() }()
		go func() { _, _ = io.WriteString(w, strings.Repeat("https://example.com/a\n", partRows+2)) }()
		feed, err := OpenFeed(t.Context(), Lists{Args: []string{"-"}, Stdin: r})
		if err != nil {
			t.Fatal(err)
		}
		defer feed.Close()
		want := []int{partRows, 2}
		for batch, err := range feed.Batches(t.Context()) {
			if got := sizesOf(batch.Parts); err != nil || !slices.Equal(got, want[:1]) {
				t.Fatalf("got parts of %v and %v, want one of %d", got, err, want[0])
			}
			if want = want[1:]; len(want) == 0 {
				break
			}
		}
	})
}

func TestABadListIsRefusedAtOnce(t *testing.T) {
	for _, args := range [][]string{{"-"}, {"https://example.com/", filepath.Join(t.TempDir(), "missing.txt")}, {t.TempDir()}} {
		_, err := OpenFeed(t.Context(), Lists{Args: args, Stdin: strings.NewReader("# nothing\n")})
		if code, _ := exit.Of(err); code != exit.BadUsage {
			t.Errorf("%v: got %v, want bad usage", args, err)
		}
	}
}

func TestSplitBoundsPartsAndBatchesByTheirBytes(t *testing.T) {
	rows := func(yield func(journal.Task, error) bool) {
		for _, size := range append(slices.Repeat([]int{partBytes / 2}, 8), batchBytes, 1) {
			yield(journal.Task{Task: tasks.Task{Body: strings.Repeat("x", size)}}, nil)
		}
	}
	var sizes [][]int
	for parts, err := range batches(rows) {
		if err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, sizesOf(parts))
	}
	if !reflect.DeepEqual(sizes, [][]int{{2, 2}, {2, 2}, {1}, {1}}) {
		t.Errorf("got batches of %v", sizes)
	}
}
