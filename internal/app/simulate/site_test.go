package simulate

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// pattern asks for n pages, a gap apart, and marks those that are turned away.
func pattern(trouble Trouble, n int, gap time.Duration) (marks string) {
	for i := range n {
		if trouble(start.Add(time.Duration(i)*gap), fmt.Sprint(i)) == nil {
			marks += "."
		} else {
			marks += "x"
		}
	}
	return marks
}

func TestTroubles(t *testing.T) {
	for _, c := range []struct {
		name    string
		trouble Trouble
		gap     time.Duration
		want    string
	}{
		{"under a limit", Limit(2), time.Second / 2, "........"},
		{"over a limit", Limit(2), time.Second / 4, "...x.x.x"},
		{"flaky", Flaky(), 0, "....x....x"},
		{"an outage, met by count", Outage(time.Second), time.Second / 4, "........xxxx...."},
		{"a block, met by time", Block(4 * time.Second), 2 * time.Second, "..xx...."},
		{"refusals", Refuse("1", "3"), 0, ".x.x."},
	} {
		if got := pattern(c.trouble, len(c.want), c.gap); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestASiteLogsWhatItServesAndStatesItsWait(t *testing.T) {
	site, err := StartSite(Pause(time.Hour))
	if err != nil {
		t.Fatal(err)
	}
	defer site.Close()
	var last http.Header
	for _, url := range append([]string{site.URL(robotsPath)}, site.Products(calmRequests+1)...) {
		resp, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		last = resp.Header
		_ = resp.Body.Close()
	}
	hits := site.Hits()
	if len(hits) != calmRequests+1 || !hits[0].Served || hits[calmRequests].Served || last.Get("Retry-After") == "" {
		t.Errorf("got %+v, and last %v", hits, last)
	}
}
