package fetch

import (
	"encoding/json"
	"io"
	"net/http"
	"testing"
)

func TestCookiesTravelAsJSON(t *testing.T) {
	gate := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", `cart={"n":1}; HttpOnly`)
		_, _ = io.WriteString(w, r.Header.Get("Cookie"))
	}
	eachProtocol(t, gate, func(t *testing.T, c *Client, o *origin) {
		req := get(o.URL)
		first := wantBody(t, c, req, "")
		text, _ := json.Marshal(first.Cookies)
		if err := json.Unmarshal(text, &req.Cookies); err != nil {
			t.Fatal(err)
		}
		req.Header = http.Header{"Cookie": {"cart=old; lang=de"}}
		if second := wantBody(t, c, req, `cart={"n":1}; lang=de`); !first.CookiesChanged || second.CookiesChanged {
			t.Errorf("changed is %t, then %t", first.CookiesChanged, second.CookiesChanged)
		}
	})
}

func TestCookiesShareOneHeader(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Cookie")) }
	eachProtocol(t, echo, func(t *testing.T, c *Client, o *origin) {
		req := get(o.URL)
		req.Header = http.Header{"Cookie": {"a=1", "b=2"}}
		wantBody(t, c, req, "a=1; b=2")
	})
}
