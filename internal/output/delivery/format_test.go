package delivery

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/tasks"
)

// The samples in testdata were written by the release that brought in their format, and are
// never changed. A new format adds a folder beside them.
const sample = "testdata/format1"

func copyOf(t *testing.T, dir string) string {
	to := t.TempDir()
	check(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

// covers reports whether got says all that want does. It may have more fields.
func covers(got, want json.RawMessage) bool {
	var gotFields, wantFields map[string]json.RawMessage
	if json.Unmarshal(got, &gotFields) == nil && json.Unmarshal(want, &wantFields) == nil {
		for name, value := range wantFields {
			if !covers(gotFields[name], value) {
				return false
			}
		}
		return true
	}
	var gotItems, wantItems []json.RawMessage
	if json.Unmarshal(got, &gotItems) == nil && json.Unmarshal(want, &wantItems) == nil && len(gotItems) == len(wantItems) {
		for i := range wantItems {
			if !covers(gotItems[i], wantItems[i]) {
				return false
			}
		}
		return true
	}
	return string(got) == string(want)
}

func TestSampleStoreStillDeliversAndResumes(t *testing.T) {
	s, err := store.OpenFolder(copyOf(t, sample+"/store"))
	check(t, err)
	r := &run{TB: t, dir: t.TempDir(), store: s}
	before := r.deliver(Options{})
	asList := func(lines string) json.RawMessage {
		return []byte("[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",") + "]")
	}
	for name, want := range storetest.Files(t, sample+"/delivery") {
		got := r.read(name)
		kept := got == want || name == SummaryFile && covers([]byte(got), []byte(want)) ||
			filepath.Ext(name) == ".jsonl" && covers(asList(got), asList(want))
		if !kept {
			t.Errorf("%s is now\n%s\nand was\n%s", name, got, want)
		}
	}

	r.takeOver()
	r.end(ended(task(5), tasks.Completed))
	if after := r.deliver(Options{}); after.Discovered != before.Discovered || after.Completed != before.Completed+1 {
		t.Errorf("resumed from %+v to %+v", before.Counts, after.Counts)
	}
}

func TestSampleDeliveryStillReads(t *testing.T) {
	r := &run{TB: t, dir: sample + "/delivery"}
	var (
		counts  journal.Counts
		results []Result
	)
	for line, err := range ReadResults(r.dir) {
		check(t, err)
		counts.Add(line.Outcome, 1)
		results = append(results, line)
		if line.Outcome == tasks.Completed && digest(r.read(line.Body)) != line.SHA256 {
			t.Errorf("%s is not the body of %s", line.Body, line.URL)
		}
	}
	summary, err := ReadSummary(r.dir)
	want := journal.Counts{Discovered: 6, Completed: 3, Failed: 1, Excluded: 1, Deferred: 1}
	if err != nil || counts != want || summary.Counts != want || !reflect.DeepEqual(results, lines[Result](r, ResultsFile)) {
		t.Errorf("results %+v, summary %+v, %v", counts, summary.Counts, err)
	}
}

func TestNewerFormatsAreLeftUntouched(t *testing.T) {
	const newer = `{"format": 99, "discovered": {"in": "a new shape"}}`
	for _, name := range []string{"delivery/" + SummaryFile, "store/jobs/job/job.json"} {
		root := copyOf(t, sample)
		check(t, os.WriteFile(filepath.Join(root, name), []byte(newer), 0o666))
		before, dir := storetest.Files(t, root), filepath.Join(root, "delivery")
		s, err := store.OpenFolder(filepath.Join(root, "store"))
		check(t, err)
		_, err = Write(t.Context(), dir, s, job, Options{})
		errs := []error{err}
		if strings.HasPrefix(name, "delivery") {
			for _, err := range ReadResults(dir) {
				errs = append(errs, err)
			}
		}
		for _, err := range errs {
			if _, refused := errors.AsType[*store.FormatError](err); !refused {
				t.Errorf("with a newer %s: %v", name, err)
			}
		}
		if !maps.Equal(before, storetest.Files(t, root)) {
			t.Errorf("with a newer %s, files changed", name)
		}
	}
}
