package robots

import (
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const agent = "heed/1.0 (+https://example.com/contact)"

func allows(t *testing.T, r *Rules, target string) (bool, string) {
	t.Helper()
	u, err := url.Parse("https://example.com" + target)
	if err != nil {
		t.Fatal(err)
	}
	return r.Allows(u)
}

// files holds a robots.txt, and targets that it allows and disallows, between spaces.
var files = []struct{ name, text, allowed, disallowed string }{
	{"empty", "", "/ /a", ""},
	{"a web page", "<html><body>Not found</body></html>", "/", ""},
	{"everything", "User-agent: *\nDisallow: /", "/robots.txt", "/ /a ?q"},
	{"an empty rule", "User-agent: *\nDisallow:", "/a", ""},
	{"a rule outside any group", "Disallow: /a\nUser-agent: *\nDisallow: /b", "/a", "/b"},
	{"a prefix, in its own case", "User-agent: *\nDisallow: /cart", "/Cart /x/cart", "/cart /carts /cart/1?x"},
	{"our group replaces *", "User-agent: *\nDisallow: /a\n\nUser-agent: HEED/2\nDisallow: /b", "/a", "/b"},
	{"even when it is empty", "User-agent: *\nDisallow: /\nUser-agent: heed", "/a", ""},
	{"our groups merge", "User-agent: heed\nDisallow: /a\nUser-agent: x\nDisallow: /b\nUser-agent: heed\nDisallow: /c", "/b", "/a /c"},
	{"a shared group", "User-agent: heed\n\nSitemap: /s.xml\nCrawl-delay: 1\nUser-agent: x\nDisallow: /a", "/", "/a"},
	{"other names", "User-agent: heedful\nUser-agent: hee\nUser-agent: heed-images\nDisallow: /", "/a", ""},
	{"the longest rule wins", "User-agent: *\nAllow: /a\nDisallow: /a/b\nAllow: /a/b/c", "/a /a/b/c", "/a/b"},
	{"Allow wins a tie", "User-agent: *\nDisallow: /a\nAllow: /a", "/a", ""},
	{"wildcards", "User-agent: *\nDisallow: /*.pdf$\nDisallow: /*?*sort=", "/a.pdf?x /a.pdfs /sort=", "/a.pdf /a.pdf/b.pdf /l?p=1&sort=up"},
	{"only the front page", "User-agent: *\nDisallow: /\nAllow: /$", "/", "/a /?a"},
	{"escapes", "User-agent: *\nDisallow: /käse\nDisallow: /%7ejo\nDisallow: /a%2fb", "/a/b", "/k%c3%a4se /käse /~jo /%7Ejo /a%2Fb"},
	{"a URL in a query", "User-agent: *\nDisallow: /a?u=http://x\nDisallow: /b?u=http%3a%2f%2fx\nDisallow: /*/c", "/a?u=http /d?u=%2Fc", "/a?u=http%3A%2F%2Fx /b?u=http://x /d?u=/c"},
	{"dot segments", "User-agent: *\nDisallow: /a/", "/b/../c /b?/../a/ /.a/", "/a/../b /b/../a/ /./a/x /b/%2e%2E/a/x?q /a/x/.."},
	{"a literal * and $", "User-agent: *\nDisallow: /a%2A\nDisallow: /b$c", "/ab /b", "/a* /b$c"},
	{"comments and spaces", "  USER-AGENT : * # all\n\tdisallow :/a  # /b", "/b", "/a"},
	{"line ends and a byte order mark", "\uFEFFUser-agent: *\rDisallow: /a\r\nDisallow: /b", "/", "/a /b"},
	{"half a byte order mark", "\xEF\xBBUser-agent: *\nDisallow: /a", "/", "/a"},
	{"slips", "Useragent: *\nDissallow: /a\nDisallow /b", "/", "/a /b"},
}

func TestAllows(t *testing.T) {
	for _, f := range files {
		rules := Parse([]byte(f.text), agent)
		for want, targets := range map[bool]string{true: f.allowed, false: f.disallowed} {
			for target := range strings.FieldsSeq(targets) {
				if got, rule := allows(t, rules, target); got != want {
					t.Errorf("%s: %s allowed is %v, by %q", f.name, target, got, rule)
				}
			}
		}
	}
}

func TestAllowsNamesTheRule(t *testing.T) {
	rules := Parse([]byte("user-agent: *\ndisallow: /\ndisallow: /cart*"), agent)
	if _, rule := allows(t, rules, "/cart/1"); rule != "Disallow: /cart*" {
		t.Errorf("got %q", rule)
	}
	if ok, rule := allows(t, nil, "/cart/1"); !ok || rule != "" {
		t.Errorf("with no rules: got %v, %q", ok, rule)
	}
}

func TestDelay(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"Crawl-delay: 2":                                 2 * time.Second,
		"Crawl-delay: 0,5":                               500 * time.Millisecond,
		"Crawl-delay: 250ms":                             250 * time.Millisecond,
		"Crawl-delay: 3 seconds":                         3 * time.Second,
		"Crawl-delay: 3\nCrawl-delay: 1":                 3 * time.Second,
		"Crawl-delay: " + strings.Repeat("9", 400):       longestDelay,
		"Crawl-delay: -1":                                0,
		"Crawl-delay: NaN":                               0,
		"Crawl-delay: 1\nUser-agent: x\nCrawl-delay: 60": time.Second,
		"Crawl-delay: 9\nUser-agent: heed\nAllow: /":     0,
	} {
		if got := Parse([]byte("User-agent: *\n"+text), agent).Delay; got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestSitemapsBelongToNoGroup(t *testing.T) {
	const a, b = "https://example.com/a.xml", "https://example.com/b.xml"
	got := Parse([]byte("Sitemap: "+a+"\nUser-agent: x\nsitemap:"+b+"\nSitemap: "+a+"\nSitemap:"), agent).Sitemaps
	if !slices.Equal(got, []string{a, b}) {
		t.Errorf("got %q", got)
	}
}

func TestALineCutByTheLimitIsDropped(t *testing.T) {
	const head, kept = "User-agent: *\nDisallow: /a\n", "\nDisallow: /"
	text := head + strings.Repeat("#", MaxSize-len(head)-len(kept)) + kept + "b\nDisallow: /c\n"
	if got := Parse([]byte(text), agent).Paths; !slices.Equal(got, []Rule{{Pattern: "/a"}}) {
		t.Errorf("got %v", got)
	}
}

func TestMatchesAgreesWithARegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string) string {
		b := make([]byte, random.IntN(8))
		for i := range b {
			b[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(b)
	}
	for range 5000 {
		pattern, target := draw("ab**")+strings.Repeat("$", random.IntN(2)), draw("ab")
		want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*")).MatchString(target)
		if matches(pattern, target) != want {
			t.Fatalf("%q against %q: want %v", pattern, target, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, file := range files {
		f.Add([]byte(file.text), "/a/b")
	}
	f.Fuzz(func(t *testing.T, text []byte, path string) {
		rules := Parse(text, agent)
		if rules.Delay < 0 || rules.Delay > longestDelay {
			t.Errorf("the delay is %v", rules.Delay)
		}
		if ok, rule := rules.Allows(&url.URL{Path: path}); !ok && !strings.HasPrefix(rule, "Disallow: ") {
			t.Errorf("disallowed by %q", rule)
		}
		if once := canonicalTarget(path); canonicalTarget(once) != once {
			t.Errorf("%q has no one canonical form", path)
		}

		stored, err := json.Marshal(rules)
		if err != nil {
			t.Fatal(err)
		}
		var loaded Rules
		if err := json.Unmarshal(stored, &loaded); err != nil || !reflect.DeepEqual(&loaded, rules) {
			t.Errorf("%+v came back from JSON as %+v (%v)", rules, loaded, err)
		}
	})
}
