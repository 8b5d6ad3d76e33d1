package journal

import (
	"slices"
	"testing"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
)

func TestOnlyADeletedJobsObjectsAreRemains(t *testing.T) {
	for _, c := range []struct {
		keys []string
		want Holdings
	}{
		{[]string{"names/a", "jobs/a/packs/1"}, AJob},
		{[]string{"names/a", "deleting/a", "jobs/a/job.json"}, AJob},
		{[]string{"jobs/a/job.json"}, AJob},
		{[]string{"jobs/a/announced", "jobs/a/input/1", "jobs/a/packs/1"}, AJob},
		{[]string{"jobs/a/claims/1", "jobs/a/journal/1"}, AJob},
		{[]string{"deleting/a", "jobs/a/job.json", "jobs/a/journal/1"}, Remains},
		{[]string{"deleting/a"}, Remains},
		{[]string{"jobs/a/claims/1", "jobs/a/packs/1", "jobs/a/parts/task/1"}, Remains},
		{[]string{"jobs/a/notes.txt", "jobs/a/packs/1"}, Foreign},
	} {
		ctx, s := t.Context(), storetest.Folder(t)
		for _, key := range c.keys {
			check(t, store.PutBytes(ctx, s, key, nil))
		}
		held, err := Held(ctx, s)
		check(t, err)
		if got, err := Identify(ctx, s, "a"); got != c.want || err != nil || !slices.Equal(held, []string{"a"}) {
			t.Errorf("%v hold %v, of the kind %d (%v), want %d", c.keys, held, got, err, c.want)
		}
	}
}
