package config

import (
	"errors"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/heed/heed/internal/base/version"
	"github.com/heed/heed/pkg/breaker"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func mustParse(t testing.TB, text string) *Config {
	t.Helper()
	c, err := Parse("heed.yaml", []byte(text), Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func address(raw string) *url.URL { return must(url.Parse(raw)) }

func css(text string) *Selector { return must(parseSelector(text)) }

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, wanted)
	}
}

func defaultPolicy() Policy {
	return Policy{
		Rate: Rate{2, time.Second}, MaxRate: Rate{10, time.Second}, Concurrency: 4,
		Volume:     Volume{Auto: true, Window: time.Hour},
		QuotaShare: 1, ObeyRobots: true,
		Timeout:     Timeout{Connect: 10 * time.Second, Read: 30 * time.Second, Total: 2 * time.Minute},
		MaxBody:     32 << 20,
		Retry:       tasks.DefaultPolicy(),
		RetryBudget: RetryBudget{Share: 0.2},
		Breaker:     breaker.Settings{Failures: 5, Ratio: 0.5, Successes: 3, Cooldown: 5 * time.Second, MaxCooldown: 5 * time.Minute},
		Refusal:     Refusal{Action: Hold, Cooldown: 10 * time.Minute},
		Session:     Session{Lifetime: 10 * time.Minute},
	}
}

func TestNothingSetIsAllDefaults(t *testing.T) {
	for _, text := range []string{"", "# a comment\n", "---\n", "{}", "null", "defaults:\n  # rate: 1/s\n  retry:\nsources:\npools:\n---\n"} {
		c := mustParse(t, text)
		want(t, text, *c.Policy("example.com"), defaultPolicy())
		want(t, "user agent", c.UserAgent, "heed/"+version.String())
	}
}

func TestFullExample(t *testing.T) {
	c := must(Load("testdata/full.yaml", Overrides{}))
	want(t, "user agent", c.UserAgent, "heed/1.0 (ops@example.com)")
	want(t, "webhook", c.Webhook, "https://hooks.example.com/${HOOK}")
	want(t, "trace URL", c.TraceURL, "http://jaeger:16686/trace/{id}")
	want(t, "retention", c.Retention, 30*day)
	want(t, "variables", c.Variables(), []string{"HOOK", "PASS", "SECRET", "SHOP_KEY"})
	want(t, "names", c.Names(), []string{"shop"})
	want(t, "defaults", *c.Policy("example.com"), defaultPolicy())

	berlin := Proxy{Name: "office/proxy-b:1080", URL: "socks5://proxy-b:1080", Location: "de/berlin"}
	want(t, "pool", *c.Pools["office"], Pool{
		Proxies: []Proxy{{Name: "office/proxy-a:3128", URL: "http://user:${PASS}@proxy-a:3128"}, berlin},
		Price:   Price{PerGB: 4.5},
	})
	found, _ := c.Proxy(berlin.Name)
	want(t, "proxy", found, berlin)
	if _, ok := c.Proxy("office"); ok {
		t.Error("a pool's name finds a proxy")
	}

	shop := defaultPolicy()
	shop.Hours = must(parseHours("22:00-06:00 Europe/Berlin"))
	shop.Bandwidth, shop.PaceJitter, shop.Retry.Idempotent = 5<<20, 0.2, true
	shop.Headers = map[string]Template{"Accept-Language": "de", "X-Api-Key": "${SHOP_KEY}"}
	shop.Classify = []Signal{
		{Status: []int{418}, Class: classify.Throttled},
		{Locator: Locator{JSON: "error.code"}, Equals: new("SLOW_DOWN"), Class: classify.Throttled},
	}
	shop.Auth = &Auth{OAuth2: &OAuth2{TokenURL: "https://shop.example.com/token", ClientID: "ID", ClientSecret: "${SECRET}"}}
	shop.Pool, shop.Session.Mode = "office", Sticky
	shop.Rules = Rules{
		Expect: &Expect{
			ContentType: "application/json", Size: Size{Min: 200}, Location: &Locator{JSON: "store.city"}, JSON: []string{"total"},
			Records: &Records{Locator: Locator{JSON: "items"}, Min: 1, ID: &Locator{JSON: "id"}, Fields: []Field{{Name: "id", Locator: Locator{JSON: "id"}}, {Name: "price", Locator: Locator{JSON: "price"}}}},
		},
		Extract:  []Field{{Name: "price", Locator: Locator{JSON: "price"}}, {Name: "link", Locator: Locator{CSS: css("a"), Attr: "href"}}},
		Follow:   &Follow{Depth: 3, Sitemaps: true},
		Paginate: &Paginate{Next: &Locator{JSON: "links.next"}},
		Browser:  &Browser{Enabled: true},
	}
	want(t, "shop", *c.Policy("shop"), shop)
}

func TestOtherForms(t *testing.T) {
	c := must(Load("testdata/other.yaml", Overrides{}))
	want(t, "networks", c.AllowNetworks, []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("192.168.0.7/32")})
	want(t, "variables", c.Variables(), []string{"PASSWORD", "PROXY"})

	p := c.Policy("forum")
	want(t, "volume", p.Volume, Volume{Limit: 200, Window: time.Hour})
	want(t, "robots", p.ObeyRobots, false)
	want(t, "budget", p.RetryBudget, RetryBudget{Rate: Rate{100, time.Hour}})
	want(t, "location deadline", p.Retry.LocationDeadline, 90*time.Minute)
	want(t, "jitter", p.Retry.Jitter, tasks.DecorrelatedJitter)
	want(t, "refusal", p.Refusal.Action, Reroute)
	want(t, "login", *p.Auth.Login, Login{URL: "https://forum.example.com/login", Form: map[string]Template{"pin": "0042", "password": "${PASSWORD}"}})
	want(t, "signals", p.Classify, []Signal{
		{Status: []int{200, 999}, Locator: Locator{Header: "X-Wall"}, Contains: "on", Class: classify.Refused, Wait: time.Minute},
	})
	want(t, "contains", p.Expect.Contains, []string{"Posts"})
	want(t, "not_contains", p.Expect.NotContains, []string{"${title}"})
	want(t, "content type", p.Expect.ContentType, "text/html")
	want(t, "final URL", p.Expect.FinalURL.String(), "/topic/")
	want(t, "records", *p.Expect.Records, Records{
		Locator: Locator{CSS: css(".post")}, ID: &Locator{CSS: css(".post"), Attr: "id"}, Fields: []Field{{Name: "h2", Locator: Locator{CSS: css("h2")}}},
	})
	want(t, "follow", []int{p.Follow.Depth, p.Follow.MaxPages, len(p.Follow.Include), len(p.Follow.Exclude)}, []int{0, 50, 1, 2})
	want(t, "page", *p.Paginate, Paginate{Page: &PageNumber{Slot: Slot{Param: "p"}, Start: 1, Step: 1}, MaxPages: 9})
	want(t, "browser", *p.Browser, Browser{Enabled: true, WaitFor: "#posts", Watch: []Glob{"/api/*"}, Load: []Resource{Images, Fonts}})
	want(t, "cursor", *c.Policy("api.example.com").Paginate, Paginate{
		Cursor: &Cursor{Locator: Locator{JSON: "meta.next"}, Slot: Slot{Into: "variables.after"}}, While: &Locator{JSON: "has_more"},
	})
}

func TestFilesSavedOnWindowsReadTheSame(t *testing.T) {
	const text = "# Käse\ndefaults:\n  rate: 3/s\n  expect:\n    contains:\n      - Käse\n      - |\n        two\n        lines\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		return must(unicode.UTF16(order, mark).NewEncoder().String(crlf))
	}
	for name, saved := range map[string]string{
		"CRLF":              crlf,
		"CR":                strings.ReplaceAll(text, "\n", "\r"),
		"UTF-8 with a mark": "\ufeff" + crlf,
		"UTF-16 LE":         utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":         utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 LE, bare":   utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16 BE, bare":   utf16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		c := mustParse(t, saved)
		want(t, name, c.Policy(""), mustParse(t, text).Policy(""))
		want(t, name+" as text", string(c.Text()), text)
	}
	want(t, "a code page in a comment", mustParse(t, "# K\xe4se\r\nretention: 1d\r\n").Retention, day)
}

func TestLoad(t *testing.T) {
	want(t, "no file", *must(Load("", Overrides{})).Policy(""), defaultPolicy())
	if _, err := Load("testdata/absent.yaml", Overrides{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := Load("testdata", Overrides{}); err == nil || !strings.Contains(err.Error(), "testdata") {
		t.Errorf("a folder: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/full.yaml")))
	f.Add(must(os.ReadFile("testdata/other.yaml")))
	for _, c := range readFaults(f, "testdata/faults.txt") {
		f.Add([]byte(c.config))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if rules, err := ParseJob("job", text); err == nil && rules.For(address("https://example.com/")) == nil {
			t.Error("a job's rules have no defaults")
		}
		c, err := Parse("fuzz", text, Overrides{})
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok || strings.Count(err.Error(), "\n") >= maxFaults {
				t.Fatalf("not a short list of faults: %v", err)
			}
			return
		}
		again := mustParse(t, string(c.Text()))
		want(t, "variables of the text", again.Variables(), c.Variables())
		for _, name := range append(c.Names(), "") {
			p := c.Policy(name)
			want(t, "policy of the text", again.Policy(name), p)
			if p.Rate.PerSecond() <= 0 || p.Rate.PerSecond() > p.MaxRate.PerSecond() || p.Concurrency < 1 || p.Pool != "" && c.Pools[p.Pool] == nil {
				t.Errorf("source %q cannot be run: %+v", name, p)
			}
		}
	})
}
