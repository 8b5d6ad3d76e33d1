package simulate

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/pkg/tasks"
)

func policy(t *testing.T, text, source string) *config.Policy {
	t.Helper()
	c, err := config.Parse("heed.yaml", []byte(text), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c.Policy(source)
}

var oneSite = map[string]*Site{"limit": {Host: "127.0.0.1:1"}}

func TestTheDrillsConfigKeepsHowTroubleIsMet(t *testing.T) {
	for _, text := range []string{"", `
defaults:
  rate: 30/m
  max_rate: 100/10s
  concurrency: 7
  volume: 200/1d
  bandwidth: 5MiB/s
  pace_jitter: 12.5%
  robots: ignore
  timeout: {connect: 1s, read: 2.5s, total: 30d}
  retry:
    deadline: 1h
    budget: 100/1h
    jitter: decorrelated
    transport: {attempts: 1, base: 0.5ms, cap: 2ms}
    server: {attempts: 9}
    corrupt: {cap: 1m}
    throttled: {base: 1s}
  breaker: {failures: 0, ratio: 0%, successes: 1, cooldown: 1s, max_cooldown: 2s}
  refusal: {action: slow, cooldown: 3s}
  classify: [{status: [403, 418], class: throttled, wait: 2s}, {status: 500, class: permanent}]
`} {
		want := policy(t, text, "")
		c, err := drillConfig(want, oneSite)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Policy("limit"); !reflect.DeepEqual(got, want) || leftOut(want) != nil {
			t.Errorf("got %+v, want %+v; left out %q", got, want, leftOut(want))
		}
	}
}

func TestTheDrillsConfigLeadsNowhereElse(t *testing.T) {
	p := policy(t, `
alerts: {webhook: "https://hooks.example.com/x"}
pools: {office: {proxies: ["http://proxy.example.com:3128"]}}
sources:
  shop:
    hosts: [shop.example.com]
    pool: office
    refusal: {action: reroute}
    hours: "22:00-06:00 UTC"
    headers: {X-Key: "${KEY}"}
    auth: {oauth2: {token_url: "https://id.example.com/token", client_id: a, client_secret: "${SECRET}"}}
    classify: [{contains: example, class: refused}]
    expect: {contains: [example]}
    follow: {depth: 1}
`, "shop")
	c, err := drillConfig(p, oneSite)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(c.Policy("limit"), policy(t, "", "")) || strings.Contains(string(c.Text()), "example") {
		t.Errorf("the stand-in is not plain:\n%s", c.Text())
	}
	if keys := leftOut(p); len(keys) != 6 || !slices.Contains(keys, "pool") {
		t.Errorf("left out %q", keys)
	}
}

func TestScores(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(1000+second), 0) }
	served := func(second int, target string) Hit {
		return Hit{At: at(second), Target: target, Served: true}
	}
	down := Hit{At: at(1), Target: "/a", Until: at(10)}
	a := func(o tasks.Outcome, next time.Time) []delivery.Result {
		return []delivery.Result{{URL: "http://example.com/a", Outcome: o, NextAt: next}}
	}
	for _, c := range []struct {
		name    string
		hits    []Hit
		results []delivery.Result
		want    Score
	}{
		{"no trouble", []Hit{served(0, "/a")}, a(tasks.Completed, time.Time{}), Score{Completed: 1, Requests: 1, Recovery: Untroubled}},
		{
			"the page comes after the site", []Hit{down, served(12, "/b"), served(15, "/a")}, a(tasks.Completed, time.Time{}),
			Score{Completed: 1, Requests: 3, TurnedAway: 1, Recovery: Recovered, RecoverMS: 5000},
		},
		{
			"a page is lost", []Hit{down, served(12, "/b")}, a(tasks.Failed, time.Time{}),
			Score{Lost: 1, Requests: 2, TurnedAway: 1, Recovery: Recovered, RecoverMS: 2000},
		},
		{"all is lost", []Hit{down}, a(tasks.Failed, time.Time{}), Score{Lost: 1, Requests: 1, TurnedAway: 1, Recovery: GaveUp}},
		{"a long hold", []Hit{down}, a(tasks.Deferred, at(70)), Score{Waiting: 1, Requests: 1, TurnedAway: 1, Recovery: Waiting, RecoverMS: 60000}},
	} {
		var got Score
		if got.count(c.hits, c.results); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestADrillEndsOnceNothingMoreCanHappen(t *testing.T) {
	p := policy(t, "defaults: {rate: 50/s, retry: {server: {attempts: 2, base: 10ms}}}", "")
	scores, err := play(t.Context(), p, []scenario{
		{"flaky", "", 20, Flaky},
		{"pause", "", 20, func() Trouble { return Pause(2 * time.Hour) }},
	}, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	if s := scores[0]; s.Completed != 19 || s.Lost != 1 || s.TurnedAway != 5 || s.Recovery != Recovered {
		t.Errorf("a page that fails twice is lost with two attempts, but got %+v", s)
	}
	if s := scores[1]; s.Lost != 0 || s.Completed+s.Waiting != 20 || s.Recovery != Waiting {
		t.Errorf("a long wait loses nothing, but got %+v", s)
	}
}
