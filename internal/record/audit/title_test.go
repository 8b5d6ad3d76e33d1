package audit

import (
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

func TestWordsAfterAListedURLAreAWarningUnlessTheyArePlainlyPartOfIt(t *testing.T) {
	for target, want := range map[string]int{
		"/item?id=7":                 0,
		"/item?id=7 Oak table":       1,
		"/item/7 - oak table":        1,
		"/find?q=oak - Search":       1,
		"/find?q=oak table":          0,
		"/find?wood=red oak&page=2":  0,
		"/files/Annual Report 7.pdf": 0,
		"/Shared Documents/":         0,
	} {
		var a Audit
		a.Add(&journal.End{Outcome: tasks.Completed, Task: journal.Task{Task: tasks.Task{URL: "https://example.com" + target}}})
		if got := a.Warnings(true); len(got) != want {
			t.Errorf("%s: got %+v", target, got)
		}
	}
}
