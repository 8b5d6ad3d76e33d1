package origin_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler/plan/origin"
	"github.com/heed/heed/internal/web/robots"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func patience(t *testing.T) origin.Patience {
	t.Helper()
	c, err := config.Parse("test", nil, config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return origin.Patience{Policy: c.Policy("example.com"), Tasks: 1}
}

func answer(status int) *ticket.Report {
	return &ticket.Report{Answer: journal.Answer{Status: status}, Verdict: classify.JudgeHead(classify.Response{Status: status})}
}

func file(text string) *ticket.Report {
	r := answer(200)
	r.Robots = robots.Parse([]byte(text), "heed")
	return r
}

func want(t *testing.T, o *origin.Robots, at time.Time, path string, want origin.Action) {
	t.Helper()
	if got, v := o.Check(at, &url.URL{Scheme: "http", Host: "example.com", Path: path}); got != want {
		t.Fatalf("%s: action %d (%s), want %d", path, got, v.Reason, want)
	}
}

func TestTheFileIsFetchedOnceADayAndObeyed(t *testing.T) {
	o := &origin.Robots{Origin: "http://example.com"}
	want(t, o, noon, "/a", origin.Fetch)
	want(t, o, noon, "/b", origin.Wait)
	o.Read(noon, file("User-agent: *\nDisallow: /b"), patience(t))
	want(t, o, noon, "/a", origin.Allow)
	want(t, o, noon.Add(23*time.Hour), "/b", origin.Exclude)

	tomorrow := noon.Add(24 * time.Hour)
	want(t, o, tomorrow, "/a", origin.Fetch)
	o.Read(tomorrow, answer(503), patience(t))
	want(t, o, tomorrow, "/b", origin.Exclude) // the old copy serves meanwhile
}

func TestAMissingFileAllowsEverything(t *testing.T) {
	o := &origin.Robots{}
	o.Read(noon, answer(404), patience(t))
	want(t, o, noon, "/a", origin.Allow)
}

func TestAServerThatCannotSayIsWaitedFor(t *testing.T) {
	o := &origin.Robots{}
	want(t, o, noon, "/a", origin.Fetch)
	for range 50 {
		if d := o.Read(noon, answer(503), patience(t)); d.Dead || !d.RetryAt.After(noon) {
			t.Fatalf("got %+v", d)
		}
	}
	want(t, o, noon, "/a", origin.Wait)
	if o.Wait() == nil {
		t.Error("it does not say why")
	}
}

func TestAHostThatNeverAnswersIsGivenUpAfterATasksAttempts(t *testing.T) {
	o, p := &origin.Robots{}, patience(t)
	refused := &ticket.Report{Verdict: classify.Verdict{Class: classify.Transport, Code: classify.CodeConnect}}
	for try := 1; try <= p.Policy.Retry.Transport.Attempts; try++ {
		if d := o.Read(noon, refused, p); d.Dead != (try == p.Policy.Retry.Transport.Attempts) {
			t.Fatalf("try %d gives %+v", try, d)
		}
	}
	o.GiveUp(noon, refused.Verdict)
	want(t, o, noon, "/a", origin.Fail)
	o.Revive()
	want(t, o, noon, "/a", origin.Fetch)
}
