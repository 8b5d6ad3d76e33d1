package delivery

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/record/audit"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/tasks"
)

func jsonFields[T any]() (names []string) {
	for _, f := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// TestReference holds the first column of each table in docs/delivery.md to the code.
func TestReference(t *testing.T) {
	page, err := os.ReadFile("../../../docs/delivery.md")
	check(t, err)
	var (
		heading    string
		documented = map[string][]string{}
		quoted     = regexp.MustCompile("`([^`]+)`")
	)
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "#") {
			heading = strings.Trim(line, "# \r\n")
		} else if strings.HasPrefix(line, "| `") {
			for _, name := range quoted.FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
				documented[heading] = append(documented[heading], name[1])
			}
		}
	}
	for heading, want := range map[string][]string{
		"Files": {
			ResultsFile, AttemptsFile, DuplicatesFile, RecordsFile, TableFile, SummaryFile, "report.html",
			ChangesFile, ChangesTableFile, KnownFile, WatermarksFile,
			bodies.Folder + "/", bodies.EvidenceFolder + "/", StoreFolder + "/",
		},
		ResultsFile: jsonFields[Result](), AttemptsFile: jsonFields[Attempt](), DuplicatesFile: jsonFields[Duplicate](),
		RecordsFile: jsonFields[Record](), SummaryFile: jsonFields[Summary](), "Reasons": jsonFields[Reason](),
		"Listings": jsonFields[Listings](), "A listing": jsonFields[Listing](), "Changes": jsonFields[Changes](),
		"Ceilings": jsonFields[VolumeCap](), "Warnings": jsonFields[journal.Warning](), "Fields": jsonFields[audit.Fields](),
		ChangesFile: jsonFields[changes.Change](), WatermarksFile: jsonFields[changes.Watermark](), "Record changes": jsonFields[changes.Counts](),
		"Why a listing stops": {
			content.EndLastPage, content.EndDoubtful, content.EndShort, content.EndMaxPages, content.EndBroken, content.EndCycle, EndUnknown,
			string(tasks.Failed), string(tasks.Excluded), string(tasks.Deferred),
		},
		"Bodies": {string(Files), string(Named), string(WARC), string(None)},
	} {
		got := documented[heading]
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("%s has\n%v\nand the code has\n%v", heading, got, want)
		}
	}
}
