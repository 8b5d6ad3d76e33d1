package config

import (
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/tasks"
)

// levels returns the policies of a source and of the defaults that it is read over.
func levels(t *testing.T, defaults, source string, o Overrides) (named, others *Policy) {
	t.Helper()
	// The source comes first, since the order in the file must not matter.
	c, err := Parse("", []byte("sources: {a.example: {"+source+"}}\ndefaults: {"+defaults+"}"), o)
	if err != nil {
		t.Fatal(err)
	}
	return c.Policy("a.example"), c.Policy("b.example")
}

func TestRatesComeTogetherFromOneLevel(t *testing.T) {
	perSecond := func(n float64) Rate { return Rate{n, time.Second} }
	for _, c := range []struct {
		defaults string
		flags    Overrides
		source   string
		want     string
	}{
		{want: "2/s 10/s"},
		{defaults: "rate: 50/s", want: "50/s 50/s"},
		{defaults: "rate: 30/m", want: "30/m 30/m"},
		{defaults: "max_rate: 50/s", want: "2/s 50/s"},
		{defaults: "max_rate: 100/10m", want: "100/10m 100/10m"},
		{defaults: "rate: 5/s, max_rate: 50/s", source: "concurrency: 1", want: "5/s 50/s"},
		{defaults: "rate: 5/s, max_rate: 50/s", source: "rate: 1/s", want: "1/s 1/s"},
		{defaults: "rate: 5/s, max_rate: 50/s", source: "max_rate: 20/s", want: "2/s 20/s"},
		{defaults: "rate: 5/s, max_rate: 50/s", source: "rate: null", want: "2/s 10/s"},
		{defaults: "rate: 5/s, max_rate: 50/s", flags: Overrides{Rate: perSecond(7)}, want: "7/s 7/s"},
		{defaults: "rate: 5/s", flags: Overrides{MaxRate: perSecond(7)}, want: "2/s 7/s"},
		{flags: Overrides{Rate: perSecond(7), MaxRate: perSecond(70)}, source: "rate: 1/s", want: "1/s 1/s"},
	} {
		p, _ := levels(t, c.defaults, c.source, c.flags)
		if got := p.Rate.String() + " " + p.MaxRate.String(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestOverrides(t *testing.T) {
	named, others := levels(t, "concurrency: 2", "concurrency: 1", Overrides{Concurrency: 9})
	want(t, "concurrency", []int{named.Concurrency, others.Concurrency}, []int{1, 9})

	for flag, o := range map[string]Overrides{
		"--rate 5/s is above --max-rate 1/s": {Rate: Rate{5, time.Second}, MaxRate: Rate{1, time.Second}},
		"--concurrency -1":                   {Concurrency: -1},
	} {
		if _, err := Load("", o); err == nil || !strings.HasPrefix(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

// Each source must come out as if it had been written out in full, and must
// leave the defaults as they were.
func TestSourcesMergeWithDefaults(t *testing.T) {
	for _, c := range []struct{ defaults, source, whole string }{
		{"timeout: {read: 1s}", "timeout: {total: 9s}", "timeout: {read: 1s, total: 9s}"},
		{"retry: {server: {attempts: 9}}", "retry: {server: {cap: 9s}}", "retry: {server: {attempts: 9, cap: 9s}}"},
		{"headers: {a: 1, b: 2, c: 3}", "headers: {B: 4, C: null, d: 5}", "headers: {a: 1, b: 4, d: 5}"},
		{"expect: {contains: [a, b], size: {min: 1}}", "expect: {contains: c, size: {max: 9}}", "expect: {contains: c, size: {min: 1, max: 9}}"},
		{"expect: {records: {css: li, fields: a}}", "expect: {records: {min: 2, id: b}}", "expect: {records: {css: li, fields: a, min: 2, id: b}}"},
		{"expect: {records: {css: li, id: a, min: 2}}", "expect: {records: {json: items}}", "expect: {records: {json: items, min: 2}}"},
		{
			"extract: {a: {css: a, attr: href}, b: {json: b}, c: {css: img}}",
			"extract: {d: {json: d}, a: {css: h1}, b: null, c: {attr: src}}",
			"extract: {a: {css: h1}, c: {css: img, attr: src}, d: {json: d}}",
		},
		{"paginate: {next: {json: n}, max_pages: 3}", "paginate: {page: {param: p}}", "paginate: {page: {param: p}, max_pages: 3}"},
		{"paginate: {page: {param: p}}", "paginate: {page: {start: 0}}", "paginate: {page: {param: p, start: 0}}"},
		{"paginate: {cursor: {json: n, param: p}}", "paginate: {cursor: {into: v}}", "paginate: {cursor: {json: n, into: v}}"},
		{"browser: {enabled: true}", "browser: {load: images}", "browser: {enabled: true, load: images}"},
		{"follow: {depth: 9}, hours: 01:00-02:00 UTC, max_body: 1B", "follow: null, hours: ~, max_body: null", ""},
		{"idempotent: true, retry: {jitter: equal}", "retry: null", "idempotent: true"},
	} {
		named, others := levels(t, c.defaults, c.source, Overrides{})
		want(t, c.source+" over "+c.defaults, named, mustParse(t, "defaults: {"+c.whole+"}").Policy(""))
		want(t, c.defaults+" under "+c.source, others, mustParse(t, "defaults: {"+c.defaults+"}").Policy(""))
	}
}

func TestABoundThatIsNotGivenMakesWay(t *testing.T) {
	p, _ := levels(t, "", "retry: {server: {base: 1m}, throttled: {cap: 1s}}, breaker: {cooldown: 1h}", Overrides{})
	want(t, "server", p.Retry.Server, tasks.Backoff{Attempts: 3, Base: time.Minute, Cap: time.Minute})
	want(t, "throttled", p.Retry.Throttled, tasks.Backoff{Attempts: 8, Base: time.Second, Cap: time.Second})
	want(t, "max_cooldown", p.Breaker.MaxCooldown, time.Hour)
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	c := mustParse(t, `
x-slow: &slow {rate: 1/s, concurrency: 1}
x-other: &other {concurrency: 2, max_body: &size 1kB, robots: ignore}
sources:
  a.example: *slow
  b.example:
    robots: obey
    <<: [*slow, *other]
    expect: {size: {max: *size}}
`)
	want(t, "an alias", c.Policy("a.example").Concurrency, 1)
	want(t, "a merge", c.Policy("b.example"),
		mustParse(t, "defaults: {rate: 1/s, concurrency: 1, max_body: 1kB, expect: {size: {max: 1kB}}}").Policy(""))
}

func TestJobRules(t *testing.T) {
	rules := must(ParseJob("job", []byte(`
defaults:
  follow: {depth: 1}
sources:
  shop:
    hosts: ["*.example.com"]
    follow: {sitemaps: true}
    extract: {name: {css: h1}}
`)))
	fleet := mustParse(t, "defaults: {rate: 1/s, follow: {max_pages: 5}, browser: {enabled: true}}").Policy("")

	shop := fleet.With(rules.For(address("https://www.example.com/")))
	want(t, "the job's follow replaces the fleet's", *shop.Follow, Follow{Depth: 1, Sitemaps: true})
	want(t, "extract", len(shop.Extract), 1)
	want(t, "the fleet's browser stays", shop.Browser, fleet.Browser)
	want(t, "the fleet's rate stays", shop.Rate, fleet.Rate)
	want(t, "another host", *rules.For(address("http://shop/")), Rules{Follow: &Follow{Depth: 1}})

	var none *JobRules
	want(t, "no rules", fleet.With(none.For(address("https://example.com/"))), fleet)
	want(t, "text", must(ParseJob("", []byte("\ufeffdefaults:\r\n"))).Text(), "defaults:\n")
	if _, err := LoadJob("testdata/full.yaml"); err == nil || !strings.HasPrefix(err.Error(), "testdata/full.yaml line 1: user_agent: a job may set only") {
		t.Errorf("a whole config as a job's: %v", err)
	}
}
