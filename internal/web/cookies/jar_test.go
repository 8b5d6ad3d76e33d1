package cookies

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/publicsuffix"
)

func mustParse(t *testing.T, address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func TestJarAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	host := func() string {
		return pick("example.com", "www.example.com", "a.www.example.com", "badexample.com", "a.co.uk", "b.co.uk", "co.uk", "127.0.0.1")
	}
	path := func() string { return pick("", "/", "/a", "/a/", "/ab", "/a/b") }
	names := func(cookies []*http.Cookie) (pairs []string) {
		for _, k := range cookies {
			pairs = append(pairs, k.Name+"="+k.Value)
		}
		slices.Sort(pairs)
		return pairs
	}
	for range 200 {
		var ours Jar
		theirs, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
		for step := range 40 {
			u := mustParse(t, "https://"+host()+path())
			line := fmt.Sprint(pick("a=", "b="), step, pick("", "; Domain="+host(), "; Domain=com"), pick("", "; Path="+path()),
				pick("", "; Secure"), pick("", "", "; Max-Age=600", "; Max-Age=0", "; Expires=Thu, 01 Jan 1970 00:00:00 GMT"))
			parsed, _ := http.ParseSetCookie(line)
			theirs.SetCookies(u, []*http.Cookie{parsed})
			ours = ours.With(u, []string{line}, time.Now())

			// The standard jar counts loopback as secure.
			if u = mustParse(t, pick("http://", "https://")+host()+path()); u.Host == "127.0.0.1" {
				u.Scheme = "https"
			}
			if got, want := names(ours.For(u)), names(theirs.Cookies(u)); !slices.Equal(got, want) {
				t.Fatalf("%s gets %v, want %v, from %+v", u, got, want, ours)
			}
		}
	}
}

func TestExpiryAndMerging(t *testing.T) {
	u, now := mustParse(t, "https://shop.example/"), time.Now()
	login := Jar{}.With(u, []string{"a=1", "b=1", "c=1; Max-Age=60"}, now)
	session := login.With(u, []string{"a=2", "b=gone; expires=Thu, 01-Jan-70 00:00:01 GMT", "d=2"}, now)
	for _, test := range []struct {
		jar  Jar
		at   time.Time
		want string
	}{
		{login.Merge(session), now, "a=2; c=1; d=2"},
		{login, now, "a=1; b=1; c=1"},
		{login, now.Add(time.Minute), "a=1; b=1"},
	} {
		if got := test.jar.Header(u, "", test.at); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestJarIsBounded(t *testing.T) {
	u := mustParse(t, "https://shop.example/")
	for size, want := range map[int]int{1: maxCookies, 4000: maxJarBytes / 4096, 6000: 0} {
		var jar Jar
		for i := range 300 {
			jar = jar.With(u, []string{fmt.Sprintf("c%d=%s", i, strings.Repeat("x", size))}, time.Now())
		}
		if len(jar) != want || want > 0 && jar[want-1].Name != "c299" {
			t.Errorf("%d cookies of %d bytes are kept, want the newest %d", len(jar), size, want)
		}
	}
}
