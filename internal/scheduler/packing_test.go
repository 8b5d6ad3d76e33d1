package scheduler_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
)

// remote passes for a bucket.
type remote struct{ store.Store }

func (remote) URL(key string) string { return "s3://bucket/" + key }

func TestPagesAtAPolitePaceShareAPack(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	site := testkit.NewSite(t, func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.WriteString(w, "This is the page "+req.URL.Path)
	})
	s := scheduler.New(scheduler.Options{
		Ledger: r.ledger, Store: remote{r.store}, Memory: r.store, Config: parse(strings.Replace(brisk, "200/s", "20/s", 1)),
	})
	r.spawn(s.Run)
	r.submit(s, site.URLs("/p", 30))
	r.finished(s, 30, 0)
	if objects := append(r.keys("jobs/job/packs/"), r.keys("jobs/job/journal/")...); len(objects) > 6 {
		t.Errorf("30 pages took %d objects", len(objects))
	}
	for e, err := range journal.Events(ctx, r.store, "job") {
		check(t, err)
		if e.End != nil {
			body := must(bodies.Reader{Store: r.store}.Open(ctx, must(e.End.Answer.Body.Place("job"))))
			if got, want := string(must(io.ReadAll(body))), "This is the page "+strings.TrimPrefix(e.End.Task.URL, site.URL); got != want {
				t.Errorf("stored %q, want %q", got, want)
			}
			check(t, body.Close())
		}
	}
}
