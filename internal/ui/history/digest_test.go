package history

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func tried(url string, number int, class classify.Class) journal.Event {
	host, _, _ := strings.Cut(strings.TrimPrefix(url, "https://"), "/")
	return journal.Event{Attempt: &journal.Attempt{
		ID: tasks.Task{URL: url}.ID(), URL: url, Source: host, Number: number, At: epoch, Status: 200, Latency: 100 * time.Millisecond,
		Verdict: classify.Verdict{Class: class, Code: string(class), Reason: "it was " + string(class)},
	}}
}

func ended(url string, outcome tasks.Outcome, round int) journal.Event {
	a := tried(url, 1, classify.OK).Attempt
	return journal.Event{End: &journal.End{
		Task: journal.Task{ID: a.ID, Source: a.Source, Task: tasks.Task{URL: url}}, Outcome: outcome, Round: round, Code: "http_500", Reason: url + " failed",
	}}
}

func TestAttemptsAreCountedByTheWayTheyWent(t *testing.T) {
	var d Digest
	for _, a := range []struct {
		path, route, session, location string
		class                          classify.Class
	}{
		{"/a/1", "eu/p:1", "r1", "de", classify.Throttled},
		{"/a/1", "eu/p:1", "r1", "de", classify.OK},
		{"/a/2", "eu/q:1", "r2", "de", classify.Refused},
		{"/b?x=/y", "us/p:1", "sticky", "", classify.OK},
		{"/b/2", "us/p:1", "sticky", "", classify.OK},
	} {
		e := tried("https://shop"+a.path, 1, a.class)
		e.Attempt.Route, e.Attempt.Session, e.Attempt.Sticky, e.Attempt.Location, e.Attempt.Cost = a.route, a.session, a.session == "sticky", a.location, 0.5
		d.Add(e)
	}
	d.Add(journal.Event{Change: &journal.Change{Source: "shop", Kind: journal.ChangeLogin}})

	s := d.Source("shop")
	var got []string
	for _, table := range []*Table{&s.Endpoints, &s.Pools, &s.Modes, &d.Locations} {
		for _, r := range table.Rows(10) {
			got = append(got, fmt.Sprintf("%s %d/%d retries %d/%d refused %d sessions %d cost %g", r.Name, r.OK, r.Attempts, r.RetriesOK, r.Retries, r.Refused, r.Sessions, r.Cost))
		}
	}
	const first, second = " 1/3 retries 1/1 refused 1 sessions 2 cost 1.5\n", " 2/2 retries 0/0 refused 0 sessions 1 cost 1\n"
	want := "/a" + first + "/b" + second + "eu" + first + "us" + second + "rotating" + first + "sticky" + second + "de" + first + "any" + second
	if text := strings.Join(got, "\n") + "\n"; text != want {
		t.Errorf("got\n%swant\n%s", text, want)
	}
	if median := s.Latency.Median(); (median-100*time.Millisecond).Abs() > 10*time.Millisecond || s.Logins != 1 {
		t.Errorf("got a median of %s and %d logins", median, s.Logins)
	}
}

func TestATimelineKeepsEveryAttemptInItsPlace(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var d Digest
		var times []time.Time
		for range 300 {
			e := tried("https://shop/", 1, classify.OK)
			e.Attempt.At = epoch.Add(time.Duration(random.NormFloat64()*float64(uint64(1)<<(seed%25))) * time.Second)
			times = append(times, e.Attempt.At)
			d.Add(e)
		}
		line := &d.Timeline
		want := make([]int, len(line.Slices))
		for _, at := range times {
			want[at.Sub(line.Start())/line.Width()]++
		}
		for i, s := range line.Slices {
			if s.OK != want[i] || len(want) > mostSlices {
				t.Fatalf("seed %d: slice %d of %d has %d attempts, want %d", seed, i, len(want), s.OK, want[i])
			}
		}
	}
}

func TestALateTroubledSourceIsKeptAmongVeryMany(t *testing.T) {
	const hosts = 100_000
	var d Digest
	for i := range hosts {
		d.Add(tried("https://host"+strconv.Itoa(i)+"/", 1, classify.OK))
		if i%500 == 0 {
			d.Add(tried("https://busy/"+strconv.Itoa(i), 1, classify.OK))
		}
		if i > hosts/2 && i%2000 == 0 {
			d.Add(tried("https://troubled/"+strconv.Itoa(i), 1, classify.Refused))
		}
	}
	sources := d.Sources()
	if len(sources) > MaxSources || d.SourceCount() != hosts+2 || d.OK != hosts+hosts/500 {
		t.Errorf("got %d sources, and %d successes in all", len(sources), d.OK)
	}
	if sources[0].Name != "troubled" || sources[0].Refused != 24 || sources[1].Name != "busy" {
		t.Errorf("got first %s with %d refusals, then %s", sources[0].Name, sources[0].Refused, sources[1].Name)
	}
}

func TestOneSourceStaysSmall(t *testing.T) {
	const n = 20_000
	var d Digest
	for i := range n {
		at, url := epoch.Add(time.Duration(i)*time.Minute), "https://shop/"+strconv.Itoa(i)
		if i > n/2 && i%10 == 0 {
			url = "https://shop/late/" + strconv.Itoa(i)
		}
		e, end := tried(url, 1, []classify.Class{classify.Refused, classify.OK}[min(i%7, 1)]), ended(url, tasks.Failed, 0)
		e.Attempt.At, e.Attempt.Route, end.End.Code = at, "pool/"+strconv.Itoa(i), strconv.Itoa(i)
		d.Add(e)
		d.Add(end)
		d.Add(journal.Event{Change: &journal.Change{At: at, Until: at.Add(time.Second), Source: "shop", Kind: journal.ChangePause}})
	}
	s := d.Source("shop")
	load, _ := s.Loads()
	for what, size := range map[string]int{
		"downtimes": len(s.Downtimes), "changes": len(s.Changes), "bursts": len(load.Bursts), "reasons": len(s.Reasons()),
		"routes": len(s.Routes.rows), "endpoints": len(s.Endpoints.rows), "open tasks": len(d.failing), "requests": len(s.meter.held),
	} {
		if size > 128 {
			t.Errorf("it keeps %d %s", size, what)
		}
	}
	rows := s.Endpoints.Rows(1)
	if rows[0].Name != "/late" || rows[0].Attempts+rows[1].Attempts != n || load.Served+load.Rejected != n {
		t.Errorf("got %s with %d attempts, %d others, and %d in the load", rows[0].Name, rows[0].Attempts, rows[1].Attempts, load.Served+load.Rejected)
	}
}

func TestDowntimesRunFromTheirFirstChangeToTheirLast(t *testing.T) {
	var d Digest
	minute := func(n int) time.Time { return epoch.Add(time.Duration(n) * time.Minute) }
	for i, kind := range []string{journal.ChangeCircuitOpen, journal.ChangeCircuitOpen, journal.ChangeCircuitClosed, journal.ChangePause, journal.ChangeBlocked} {
		d.Add(journal.Event{Change: &journal.Change{At: minute(i), Until: minute(9), Source: "shop", Kind: kind}})
	}
	want := []Downtime{
		{journal.ChangeCircuitOpen, minute(0), minute(2), false}, {journal.ChangePause, minute(3), minute(9), false}, {journal.ChangeBlocked, minute(4), minute(4), true},
	}
	if got := d.Source("shop").Downtimes; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkDigest(b *testing.B) {
	for name, hosts := range map[string]int{"one host": 1, "a host each": 1 << 30} {
		b.Run(name, func(b *testing.B) {
			var d Digest
			for i := 0; b.Loop(); i++ {
				e := tried("https://host"+strconv.Itoa(i%hosts)+"/item/"+strconv.Itoa(i), 1, classify.OK)
				e.Attempt.At = epoch.Add(time.Duration(i) * time.Millisecond)
				d.Add(e)
			}
		})
	}
}
