package history

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func TestTheQuickMatchMissesNoSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	spelling := func() string {
		return one("https://", "HTTP://", "", "https://ann:pw@") +
			one("shop.example", "SHOP.example", "bücher.example", "xn--bcher-kva.example", "127.0.0.1", "127.1", "[::1]", "[0::1]") +
			one("", "", ":443", ":080", ":8080") +
			one("", "/", "//", "/a/b", "/A/b/", "/a%2Fb", "/a/./b", "/a|b", "/a%7Cb", "/a b", "/a%3Fq=1", "/a", "/100%") +
			one("", "", "?", "?q=1", "?Q=%31", "#top")
	}
	byLoose := map[string][]string{}
	for range 5000 {
		url := spelling()
		byLoose[Loose(url)] = append(byLoose[Loose(url)], url)
	}
	for _, same := range byLoose {
		similar := newSimilarTasks(same[0])
		for _, url := range same {
			if !similar.matches([]byte(url)) {
				t.Fatalf("%s is not taken for %s", url, same[0])
			}
		}
		if other := spelling(); similar.matches([]byte(other)) != (Loose(other) == similar.url) {
			t.Fatalf("%s is taken for %s", other, same[0])
		}
	}
}

// finishedJob stores one whose pages are /item/0 and on. The eighth was redirected.
func finishedJob(t testing.TB, pages int) store.Store {
	ctx, s := t.Context(), storetest.Folder(t)
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	input, err := journal.OpenInput(ctx, s, "job")
	check(err)
	writer, err := journal.NewWriter(ctx, s, "job")
	check(err)
	for n := 0; n < pages; {
		var rows []byte
		var events []journal.Event
		for range 2000 {
			url := fmt.Sprintf("https://shop%d.example/item/%d", n%100, n)
			attempt, end := tried(url, 1, classify.OK), ended(url, tasks.Completed, 0)
			attempt.Attempt.Decision, end.End.Answer.FinalURL = journal.DecisionComplete, url
			if n == 7 {
				end.End.Answer.FinalURL = "https://cdn.example/moved?a=1&b=2"
			}
			n++
			end.End.Task.Line = n
			rows, events = end.End.Task.AppendLine(rows), append(events, attempt, end)
		}
		_, err := input.Add(ctx, "list", rows)
		check(err)
		check(writer.Append(ctx, events))
	}
	return s
}

func TestATaskIsFoundLooselyThroughACheckpoint(t *testing.T) {
	s := finishedJob(t, 22_000)
	for query, want := range map[string]string{
		"CDN.example/moved/?a=1&b=2": "https://shop7.example/item/7", "http://shop9.example/ITEM/9/": "https://shop9.example/item/9", "shop8.example/item/9": "",
	} {
		got, err := Find(t.Context(), s, "job", query)
		if err != nil || (len(got) == 0) != (want == "") || want != "" && (got[0].Result.URL != want || got[0].Result.Outcome != tasks.Completed) {
			t.Errorf("%s: got %+v, %v", query, got, err)
		}
	}
}

func BenchmarkFindAmongAMillion(b *testing.B) {
	s := finishedJob(b, 1_018_000) // as far from the last checkpoint as can be
	for name, query := range map[string]string{
		"as written": "https://shop7.example/item/900007", "respelt": "SHOP7.example/item/900007/", "missing": "https://shop7.example/item/nothing",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if got, err := Find(b.Context(), s, "job", query); err != nil || (len(got) == 0) != (name == "missing") {
					b.Fatal(got, err)
				}
			}
		})
	}
}
