package cookies

import (
	"testing"
	"time"
)

var noon = time.Date(2030, 3, 4, 12, 0, 0, 0, time.UTC)

func TestAttributes(t *testing.T) {
	u := mustParse(t, "https://www.shop.example/a/b")
	for attributes, change := range map[string]func(*Cookie){
		"":                                  func(*Cookie) {},
		"Path = /x ; SECURE ; HttpOnly =":   func(k *Cookie) { k.Path, k.Secure, k.HTTPOnly = "/x", true, true },
		"Path=/x; Path=y":                   func(*Cookie) {},
		"Domain= .Shop.example; Domain=":    func(k *Cookie) { k.Domain, k.Subdomains = "shop.example", true },
		"Max-Age=060; Max-Age=+5; Max-Age=": func(k *Cookie) { k.Expires = noon.Unix() + 60 },
		"Max-Age=99999999999999999999":      func(k *Cookie) { k.Expires = noon.Unix() + maxCookieAge },
		"Max-Age=99999999999999999999s":     func(*Cookie) {},
		"Max-Age=-1":                        func(k *Cookie) { k.Value, k.Expires = "", 1 },

		"Max-Age=5; Expires=Thu, 01 Jan 1970 00:00:00 GMT":    func(k *Cookie) { k.Expires = noon.Unix() + 5 },
		"Expires=Thu, 1 Jan 1970 00:00:00 GMT; Expires=never": func(k *Cookie) { k.Value, k.Expires = "", 1 },
	} {
		want := Cookie{Name: "n", Value: "v", Domain: "www.shop.example", Path: "/a"}
		change(&want)
		if got, ok := parse("n=v; "+attributes, u, noon); !ok || got != want {
			t.Errorf("%s: got %+v and %t, want %+v", attributes, got, ok, want)
		}
	}
}

func TestDates(t *testing.T) {
	u := mustParse(t, "https://shop.example/")
	for want, dates := range map[int64][]string{
		noon.Unix(): {
			"Mon, 04 Mar 2030 12:00:00 GMT", "Monday, 04-Mar-30 12:00:00 GMT", "Mon Mar  4 12:00:00 2030",
			"Mon, 04 Mar 2030 12:00:00 +0000", "Mon Mar 04 2030 12:00:00 GMT+0000 (UTC)", `"4th MARCH 2030 12:0:0"`,
		},
		time.Date(2069, 3, 4, 12, 0, 0, 0, time.UTC).Unix(): {"04-Mar-69 12:00:00"},
		1: {"04-Mar-70 12:00:00"},
		0: {"", "04 Mar 2030", "30 Feb 2031 12:00:00", "04 Mar 2031 24:00:00", "04 Mar 2031 12:60:00", "04 Mar 2031 12:00:60", "04 Mar 1600 12:00:00"},
	} {
		for _, date := range dates {
			if got, _ := parse("n=v; Expires="+date, u, noon.Add(-time.Hour)); got.Expires != want {
				t.Errorf("%s: got %d, want %d", date, got.Expires, want)
			}
		}
	}
}
