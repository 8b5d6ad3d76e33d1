package weburl

import (
	"net/url"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for raw, want := range map[string]string{
		"http://example.com":                    "http://example.com",
		" HTTPS://Example.COM:443/A#top\r\n":    "https://example.com/A",
		"http://example.com:0443?":              "http://example.com:443?",
		"http://example.com/?z=1&a=%2f;b&&7":    "http://example.com/?z=1&a=%2f;b&&7",
		"http://example.com/x(1)'s/../%2f[y]":   "http://example.com/x(1)'s/../%2f[y]",
		"http://example.com/50%/é%2F?q=é 5%":    "http://example.com/50%25/%C3%A9%2F?q=%C3%A9%205%",
		"http://Bücher.example/":                "http://xn--bcher-kva.example/",
		"http://faß.example/":                   "http://xn--fa-hia.example/",
		"http://r1---a_b.Example./":             "http://r1---a_b.example./",
		"http://[2001:DB8:0::1]:81/":            "http://[2001:db8::1]:81/",
		"http://0x7f.1/":                        "http://127.0.0.1/",
		"http://2130706433:8/":                  "http://127.0.0.1:8/",
		"http://0177.0.0.1./":                   "http://127.0.0.1/",
		"http://me@mail.example:p@ss@host.test": "http://me%40mail.example:p%40ss@host.test",
	} {
		if u, err := Parse(raw); err != nil || u.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", raw, u, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, raw := range []string{
		"", "example.com", "ftp://example.com", "http:/example.com", "http://", "http://:80", "http://a b/",
		"http://a..b/", "http://./", "http://a:0/", "http://a:65536/", "http://user:secret/x@a/", "http://[::1/",
		"http://[1.2.3.4]/", "http://1.2.3.256/", "http://1.2.3.4.5/", "http://a/" + strings.Repeat("x", MaxLength),
	} {
		if u, err := Parse(raw); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("Parse(%.40q) = %v, %v; want an error without the password", raw, u, err)
		}
	}
}

var references = map[string]string{
	"":                     "https://site.test/a/b?q=1",
	"#top":                 "https://site.test/a/b?q=1",
	"?":                    "https://site.test/a/b?",
	"?r=a b":               "https://site.test/a/b?r=a%20b",
	"c%2Fd/é":              "https://site.test/a/c%2Fd/%C3%A9",
	"../../c":              "https://site.test/c",
	"/caf\xe9":             "https://site.test/caf%E9",
	"/sale/50%":            "https://site.test/sale/50%25",
	"2024:05/x":            "https://site.test/a/2024:05/x",
	"c?next=http://b/":     "https://site.test/a/c?next=http://b/",
	`\c\d?e=\`:             `https://site.test/c/d?e=\`,
	" /c\n/d ":             "https://site.test/c/d",
	"//Other.test:443/./c": "https://other.test/c",
	"https:///other.test":  "https://other.test",
	"https:/c":             "https://site.test/c",
	"HTTP:other.test/c":    "http://other.test/c",
	"mailto:a@site.test":   "",
	"javascript:void(0)":   "",
	"//":                   "",
	`?q="it's"<b>|{}`:      "https://site.test/a/b?q=%22it%27s%22%3Cb%3E|{}",
	`//o.test/"'?'`:        "https://o.test/%22'?%27",
	"%2e%2E/c/%2e/d%2ee":   "https://site.test/c/d%2ee",
}

func mustParse(t testing.TB, raw string) *url.URL {
	t.Helper()
	u, err := Parse(raw)
	if err != nil {
		t.Fatalf("Parse(%q): %v", raw, err)
	}
	return u
}

func TestResolve(t *testing.T) {
	base := mustParse(t, "https://site.test/a/b?q=1")
	for ref, want := range references {
		got := ""
		if u, err := Resolve(base, ref); err == nil {
			got = u.String()
		}
		if got != want {
			t.Errorf("Resolve(%q) = %q, want %q", ref, got, want)
		}
	}
}

func TestAPasswordStaysWithinItsOrigin(t *testing.T) {
	base := mustParse(t, "https://ann:secret@site.test/a")
	for ref, user := range map[string]string{
		"/b": "ann", "//site.test/b": "ann", "HTTPS://Site.test:443/b": "ann", "https://bob@site.test/": "bob",
		"http://site.test/": "", "https://site.test:8443/": "", "https://www.site.test/": "",
	} {
		if u, err := Resolve(base, ref); err != nil || u.User.Username() != user {
			t.Errorf("Resolve(%q) = %v, %v; want the user %q", ref, u, err, user)
		}
	}
}

func TestHashRoute(t *testing.T) {
	for raw, want := range map[string]string{
		"http://a/#/orders/7?tab=2": "#/orders/7?tab=2",
		"#!é x ":                    "#!%C3%A9%20x",
		"http://a/#/":               "",
		"http://a/#!/":              "",
		"http://a/#top":             "",
		"http://a/b":                "",
	} {
		if got := HashRoute(raw); got != want {
			t.Errorf("HashRoute(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestTarget(t *testing.T) {
	for raw, want := range map[string]string{
		"http://a":             "/",
		"http://u:p@a?x#y":     "/?x",
		"http://a//b|{c}/5%?^": "//b|{c}/5%?^",
		"http://a/é x":         "/%C3%A9%20x",
	} {
		if got := Target(raw); got != want {
			t.Errorf("Target(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestOrigin(t *testing.T) {
	for want, u := range map[string]*url.URL{
		"https://a.test":    {Scheme: "https", Host: "A.test:443"},
		"http://a.test:443": {Scheme: "http", Host: "a.test:443"},
		"http://[::1]":      {Scheme: "http", Host: "[::1]:80"},
	} {
		if got := Origin(u); got != want {
			t.Errorf("Origin(%v) = %q, want %q", u, got, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for raw, want := range map[string]string{
		"http://u:p@ss@a/b@c":   "http://u:xxxxx@a/b@c",
		"socks5://u:p/ss@a:1":   "socks5://u:xxxxx@a:1",
		"htp:/u:pass@a":         "htp:/u:xxxxx@a",
		"u:pass@a/b":            "u:xxxxx@a/b",
		"http://u@a:81/":        "http://u@a:81/",
		"http://a:81/@me?t=1:2": "http://a:81/@me?t=1:2",
	} {
		if got := Redact(raw); got != want {
			t.Errorf("Redact(%q) = %q, want %q", raw, got, want)
		}
	}
}

// Whatever resolves can be written down, read again and put in a request line.
func FuzzResolve(f *testing.F) {
	for ref := range references {
		f.Add(ref)
	}
	base := mustParse(f, "https://site.test/a/b?q=1")
	f.Fuzz(func(t *testing.T, ref string) {
		Redact(ref)
		u, err := Resolve(base, ref)
		if err != nil || len(u.String()) > MaxLength {
			return
		}
		text := u.String()
		if again := mustParse(t, text); again.String() != text || again.Host != u.Host {
			t.Errorf("%q resolves to %s, which parses to %s", ref, text, again)
		}
		if target := Target(text); target != u.RequestURI() || escape(target, unsendable) != target {
			t.Errorf("%s has the target %q", text, target)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		mustParse(b, "https://shop.example.com:8443/catalogue/item/12345?colour=oak")
	}
}
