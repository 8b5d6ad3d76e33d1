package history

import (
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A record is a job's journal in a store that counts its reads.
type record struct {
	store.Store
	t      *testing.T
	writer *journal.Writer
	reads  atomic.Int64
}

func newRecord(t *testing.T) *record {
	r := &record{Store: storetest.Folder(t), t: t}
	r.takeOver()
	return r
}

func (r *record) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	r.reads.Add(1)
	return r.Store.Get(ctx, key)
}

func (r *record) takeOver() {
	var err error
	if r.writer, err = journal.NewWriter(r.t.Context(), r.Store, "job"); err != nil {
		r.t.Fatal(err)
	}
}

func (r *record) add(events ...journal.Event) {
	if err := r.writer.Append(r.t.Context(), events); err != nil {
		r.t.Fatal(err)
	}
}

func (r *record) catchUp(f *Follower, until time.Time) bool {
	whole, err := f.CatchUp(r.t.Context(), until)
	if err != nil {
		r.t.Fatal(err)
	}
	return whole
}

func (r *record) find(query string) []*Story {
	stories, err := Find(r.t.Context(), r, "job", query)
	if err != nil {
		r.t.Fatal(err)
	}
	return stories
}

func TestAFollowerReadsOnlyWhatIsNewAcrossMergesAndTakeovers(t *testing.T) {
	r := newRecord(t)
	f := NewFollower(r, "job", "")
	const batches = 45
	for i := range batches {
		url := "https://shop/" + strconv.Itoa(i)
		events := []journal.Event{tried(url, 1, classify.OK), ended(url, tasks.Completed, 0)}
		r.add(append(events, journal.Event{Change: &journal.Change{Source: "shop", Kind: "pace"}})...)
		if i == 40 {
			r.takeOver()
			r.add(events...)
		}
		if i%3 != 2 {
			continue
		}
		before := r.reads.Load()
		r.catchUp(f, time.Time{})
		r.catchUp(f, time.Time{})
		d := f.Digest()
		if reads, changes := r.reads.Load()-before, d.Source("shop").Changed("pace").Count; reads > 4 || d.Attempts != i+1 || d.Ended.Completed != i+1 || changes != i+1 {
			t.Fatalf("after batch %d, %d reads gave %d attempts, %d endings and %d changes", i, reads, d.Attempts, d.Ended.Completed, changes)
		}
	}

	hurried, calls := NewFollower(r, "job", ""), 1
	for !r.catchUp(hurried, epoch.AddDate(-100, 0, 0)) {
		calls++
	}
	if calls == 1 || hurried.Digest().Attempts != batches {
		t.Errorf("with no time to spare, %d calls gave %d attempts", calls, hurried.Digest().Attempts)
	}
}

func TestAFailureThatWasRetriedNoLongerCounts(t *testing.T) {
	const url = "https://shop/a"
	r := newRecord(t)
	r.add(tried(url, 1, classify.Server), ended(url, tasks.Failed, 0), tried("https://other/", 1, classify.OK))
	f := NewFollower(r, "job", "shop")
	if r.catchUp(f, time.Time{}); len(f.Digest().Reasons()) != 1 || len(f.Digest().Sources()) != 1 {
		t.Fatalf("got the reasons %v, of %d sources", f.Digest().Reasons(), len(f.Digest().Sources()))
	}
	again := tried(url, 2, classify.OK)
	again.Attempt.Round = 1
	r.add(journal.Event{Reopen: &journal.Reopen{ID: again.Attempt.ID, Round: 1}})
	if got := r.find(url)[0].Result; got.Outcome != tasks.Deferred {
		t.Errorf("once reopened, got %+v", got)
	}
	r.add(again, ended(url, tasks.Completed, 1))
	r.catchUp(f, time.Time{})
	if d := f.Digest(); d.Ended != (journal.Counts{Discovered: 1, Completed: 1}) || len(d.Reasons()) != 0 || d.Attempts != 2 {
		t.Errorf("got %+v, %d attempts and the reasons %v", d.Ended, d.Attempts, d.Reasons())
	}
	if s := r.find(url)[0]; s.Result.Outcome != tasks.Completed || len(s.Attempts) != 2 {
		t.Errorf("got the story %+v", s)
	}
}

func TestATaskIsFoundAsPeopleNameIt(t *testing.T) {
	const secret, waiting, listed = "https://ann:hunter2@shop/a", "https://shop/b", "https://news.example/"
	r := newRecord(t)
	failure, end := tried(secret, 1, classify.Server), ended(secret, tasks.Failed, 0)
	failure.Attempt.Evidence, failure.Attempt.Source, end.End.Task.Source, end.End.TraceID = "evidence/ab/page.html 5", "shop", "shop", "f00d"
	r.add(failure, failure, end, tried(waiting, 1, classify.Throttled))
	input, err := journal.OpenInput(t.Context(), r, "job")
	if err == nil {
		row := journal.Task{ID: tasks.Task{URL: listed}.ID(), Task: tasks.Task{URL: listed}}
		_, err = input.Add(t.Context(), "list", row.AppendLine(nil))
	}
	if err != nil {
		t.Fatal(err)
	}

	story := r.find(secret)[0]
	story.Link("http://jaeger.example/trace/{id}")
	if len(story.Attempts) != 1 || story.Attempts[0].Evidence != "evidence/ab/page.html" || story.Trace != "http://jaeger.example/trace/f00d" {
		t.Errorf("got %+v", story)
	}
	d, err := Read(t.Context(), r, "job", "")
	told, _ := json.Marshal(story)
	reasons, _ := json.Marshal(d.Reasons())
	if text := string(told) + string(reasons); err != nil || strings.Contains(text, "hunter2") {
		t.Errorf("got %s, %v", text, err)
	}
	for query, code := range map[string]string{
		story.Result.URL: "http_500", story.Result.ID.String(): "http_500", waiting + "#top": "throttled", "news.example": "pending", "https://shop/": "", "": "",
	} {
		if got := r.find(query); (len(got) == 0) != (code == "") || len(got) > 0 && got[0].Result.Code != code {
			t.Errorf("%q: want the code %q, got %+v", query, code, got)
		}
	}
}

func TestATaskIsFoundInAnySpellingAndByItsRedirect(t *testing.T) {
	const url, twin = "https://bücher.example/Straße 1", "https://bücher.example/straße 1"
	r, redirected := newRecord(t), tried(url, 2, classify.OK)
	redirected.Attempt.Redirects, redirected.Attempt.Target = []string{"https://cdn.example/1"}, "cdn.example"
	input, err := journal.OpenInput(t.Context(), r, "job")
	if err == nil {
		_, err = input.Add(t.Context(), "list", ended(twin, "", 0).End.Task.AppendLine(ended(url, "", 0).End.Task.AppendLine(nil)))
	}
	if err != nil {
		t.Fatal(err)
	}
	r.add(tried(url, 1, classify.Server), redirected, ended(url, tasks.Completed, 0), ended(twin, tasks.Completed, 0))
	for query, want := range map[string]int{url: 1, "https://xn--bcher-kva.example/Stra%C3%9Fe%201": 2, " cdn.example/1/ ": 1} {
		if got := r.find(query); len(got) != want || len(got[0].Attempts) != 2 {
			t.Errorf("%q: got %+v", query, got)
		}
	}
	if d, err := Read(t.Context(), r, "job", "cdn.example"); err != nil || d.SourceCount() != 1 || d.Source("cdn.example").Redirected != 1 {
		t.Errorf("the source that it was redirected to has %+v, %v", d.Source("cdn.example"), err)
	}
}

func TestADeferredTaskLinksToItsTrace(t *testing.T) {
	const url = "https://shop/a"
	r, attempt := newRecord(t), tried(url, 1, classify.Server)
	attempt.Attempt.TraceID = "abc"
	r.add(attempt)
	story := r.find(url)[0]
	if story.Link("/trace/{id}"); story.Result.Outcome != tasks.Deferred || story.Trace != "/trace/abc" {
		t.Errorf("got %+v", story)
	}
}
