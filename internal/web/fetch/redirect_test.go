package fetch

import (
	"net/http"
	"testing"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/classify"
)

func answer(t testing.TB, status int, location, body string) *Response {
	return &Response{
		URL: mustParse(t, "https://shop.example/a/b?c"), Status: status,
		Header: http.Header{"Location": {location}}, Body: &Body{memory: []byte(body)},
	}
}

func TestLocation(t *testing.T) {
	const next = "https://shop.example/a/n"
	for _, test := range []struct {
		method   string
		status   int
		location string
		want     Hop
	}{
		{"", 301, "/é?q=a b#top", Hop{URL: "https://shop.example/%C3%A9?q=a%20b", Method: "GET"}},
		{"POST", 302, "n", Hop{URL: next, Method: "GET"}},
		{"PUT", 302, "n", Hop{URL: next, Method: "PUT", KeepBody: true}},
		{"PUT", 303, "n", Hop{URL: next, Method: "GET"}},
		{"HEAD", 303, "n", Hop{URL: next, Method: "HEAD"}},
		{"POST", 307, "n", Hop{URL: next, Method: "POST", KeepBody: true}},
		{"GET", 302, "", Hop{}},
		{"GET", 304, "n", Hop{}},
		{"POST", 201, "n", Hop{}},
	} {
		got, ok, err := Redirect(test.method, answer(t, test.status, test.location, ""))
		if err != nil || got != test.want || ok != (got != Hop{}) {
			t.Errorf("%+v: got %+v, %t and %v", test, got, ok, err)
		}
	}
	_, _, err := Redirect("GET", answer(t, 302, "app://open", ""))
	if v := Judge(err); v.Class != classify.Permanent || v.Code != CodeBadRedirect {
		t.Errorf("another scheme: got %+v", v)
	}
}

func TestPasswordStaysWithItsOrigin(t *testing.T) {
	for location, want := range map[string]string{
		"/n":                     "https://ann:pw@shop.example/n",
		"https://shop.example/n": "https://ann:pw@shop.example/n",
		"http://shop.example/n":  "http://shop.example/n",
		"//other.example/n":      "https://other.example/n",
	} {
		r := answer(t, 302, location, "")
		r.URL = mustParse(t, "https://ann:pw@shop.example/")
		if got, _, _ := Redirect("GET", r); got.URL != want {
			t.Errorf("%s leads to %s, want %s", location, got.URL, want)
		}
	}
}

const goOn = `<meta http-equiv="refresh" content="0; url=/n">`

var refreshes = map[string]string{
	goOn + `<title>Moved</title><a href="/n">Go on</a>`:            "https://shop.example/n",
	`<META CONTENT="0.0,URL = 'n?a=1&amp;b'" HTTP-EQUIV=REFRESH>`:  "https://shop.example/a/n?a=1&b",
	`<base href="/x/"><meta http-equiv="Refresh" content="0;n" />`: "https://shop.example/x/n",
	goOn + "<script>" + page + "</script>":                         "https://shop.example/n",

	goOn + page:                         "",
	goOn + "<form></form>":              "",
	"<noscript>" + goOn + "</noscript>": "",
	"<!--" + goOn + "-->":               "",

	`<meta http-equiv="refresh" content="05; url=/n">`:        "",
	`<meta http-equiv="refresh" content="0">`:                 "",
	`<meta http-equiv="refresh" content="0; url=app://open">`: "",
}

func TestRefresh(t *testing.T) {
	for body, want := range refreshes {
		if got, _, err := Redirect("GET", answer(t, 200, "", body)); err != nil || got.URL != want {
			t.Errorf("%.80s: got %q and %v, want %q", body, got.URL, err, want)
		}
	}

	gate := answer(t, 200, "", "")
	gate.Header.Set("Refresh", "0")
	gate.CookiesChanged = true
	if got, _, _ := Redirect("POST", gate); got != (Hop{URL: gate.URL.String(), Method: "GET"}) {
		t.Errorf("a cookie gate leads to %+v", got)
	}

	text := answer(t, 200, "", goOn)
	text.Header.Set("Content-Type", "text/plain")
	if _, ok, _ := Redirect("GET", text); ok {
		t.Error("plain text was followed")
	}
}

func FuzzRedirect(f *testing.F) {
	for body := range refreshes {
		f.Add(body[:min(len(body), 200)])
	}
	for _, location := range []string{"//é.example:443/..", `\\a\b`, "?a b", "http://[::1]:8/%", "https:x"} {
		f.Add(location)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, r := range []*Response{
			answer(t, 302, text, ""),
			answer(t, 200, "", text),
			answer(t, 200, "", `<meta http-equiv=refresh content="0;url=`+text+`">`),
		} {
			hop, ok, _ := Redirect("GET", r)
			if !ok || len(hop.URL) > weburl.MaxLength {
				continue
			}
			if _, err := weburl.Parse(hop.URL); err != nil {
				t.Fatalf("the hop %q cannot be requested: %v", hop.URL, err)
			}
			for _, c := range []byte(weburl.Target(hop.URL)) {
				if c <= ' ' || c > '~' {
					t.Fatalf("the hop %q would break the request line", hop.URL)
				}
			}
		}
	})
}
