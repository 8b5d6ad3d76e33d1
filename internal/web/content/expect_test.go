package content_test

import (
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
)

func TestExpect(t *testing.T) {
	for _, c := range []struct{ rule, kept, broken, code, reason string }{
		{`content_type: application/json`, `{}`, `<p>`, content.CodeContentType, `found "text/html"`},
		{`size: {min: 7B}`, `<p>Lamp`, `<p>Lam`, content.CodeSize, "at least 7 bytes, found 6"},
		{`size: {max: 7B}`, `<p>Lamp`, `<p>Lamps`, content.CodeSize, "at most 7 bytes, found 8"},
		{`contains: ["Wick & oil"]`, `<p>Wick &amp; <b>oil</b>`, `<title>Home</title>`, content.CodeMissingText, `titled "Home"`},
		{`not_contains: [Sold out]`, `<p>In stock`, `<p>Sold out`, content.CodeForbiddenText, "Sold out"},
		{`css: [h1, .price]`, `<h1><i class=price>`, `<h1>`, content.CodeMissingValue, ".price"},
		{`json: [page.total]`, `{"page":{"total":0}}`, `{"sum":1,"rows":[]}`, content.CodeMissingValue, `keys "sum, rows"`},
		{`records: {json: items}`, `{"items":[]}`, `{"rows":[]}`, content.CodeMissingValue, `nothing at "items"`},
		{`records: {json: items}`, `{"items":{"id":1}}`, `{"items":"none"}`, content.CodeMissingValue, "found a JSON string"},
		{`records: {json: items}`, `{"items":null}`, `<p>Closed`, content.CodeMissingValue, "want JSON"},
		{`records: {json: "@this", min: 2}`, `[1,2]`, `[1]`, content.CodeFewRecords, "at least 2, found 1"},
		{`records: {json: items, fields: [price]}`, `{"items":[{"price":0},{"price":""}]}`, `{"items":[{"price":1},{"price":null},{}]}`,
			content.CodeMissingField, "2 of 3 records, first in record 2"},
		{`records: {css: li, fields: [.price]}`, `<li><b class=price>`, `<li><b class=price></b><li>`, content.CodeMissingField, "1 of 2 records"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			p := policy(t, "expect: {"+c.rule+"}")
			wantVerdict(t, content.Inspect(p, page(t, c.kept)), classify.OK, "", "")
			found := content.Inspect(p, page(t, c.broken))
			wantVerdict(t, found, classify.Invalid, c.code, c.reason)
			if found.Verdict.Scope != classify.ScopeContract {
				t.Errorf("the scope is %s", found.Verdict.Scope)
			}
		})
	}
}

func TestExpectFinalURL(t *testing.T) {
	p := policy(t, `expect: {final_url: /lamps/}`)
	wantVerdict(t, content.Inspect(p, page(t, "<p>")), classify.OK, "", "")
	moved := page(t, "<p>")
	moved.URL = moved.URL.JoinPath("../home")
	wantVerdict(t, content.Inspect(p, moved), classify.Invalid, content.CodeFinalURL, site+"/home")
}

func TestExpectLocation(t *testing.T) {
	p := policy(t, `expect: {location: {json: city}}`)
	for _, c := range []struct {
		location, body string
		class          classify.Class
	}{
		{"br/sao-paulo", `{"city":"São Paulo, BR"}`, classify.OK},
		{"", `{"city":"Oslo"}`, classify.OK},
		{"de/berlin", `{"city":"Oslo"}`, classify.Route},
		{"de", `{"city":"Sweden"}`, classify.Route},
		{"de", `{}`, classify.Route},
	} {
		from := page(t, c.body)
		from.Task.Location = c.location
		if v := content.Inspect(p, from).Verdict; v.Class != c.class {
			t.Errorf("%s from %q: got %+v", c.body, c.location, v)
		}
	}
}

func TestBuiltInVerdictsComeFirst(t *testing.T) {
	p := policy(t, `expect: {css: [h1]}`)
	wantVerdict(t, content.Inspect(p, page(t, "<p id=px-captcha>")), classify.Refused, classify.CodeChallenge, "")
	wantVerdict(t, content.Inspect(p, withStatus(503, page(t, ""))), classify.Server, "http_503", "")

	spent := content.Inspect(p, page(t, "<p>", "X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 9"))
	if v := spent.Verdict; v.Class != classify.Invalid || v.Wait != 9*time.Second {
		t.Errorf("a broken contract loses the server's wait: %+v", v)
	}
}

func TestNestingPastTheLimit(t *testing.T) {
	found := content.Inspect(policy(t, `extract: {a: {css: p}}`), page(t, strings.Repeat("<div>", 100_000)))
	wantVerdict(t, found, classify.Invalid, content.CodeUnparsable, "512")
}

func TestExtract(t *testing.T) {
	for _, c := range []struct {
		name, keys, body string
		want             []string
	}{
		{"text as a reader sees it, in the file's order", `extract: {z: {css: h1}, a: {css: div}}`,
			"<h1>\n Wick &amp; <i>o</i>il<script>x()</script></h1><div>12<br>cm<p>brass</p></div>", []string{`{"z":"Wick & oil","a":"12 cm brass"}`}},
		{"attributes and headers", `extract: {src: {css: img, attr: src}, alt: {css: img, attr: alt}, type: {header: content-type}}`,
			`<noscript><IMG SRC=" a.png "></noscript>`, []string{`{"src":"a.png","type":"text/html"}`}},
		{"a script's own text", `extract: {ld: {css: script}}`, `<script> {"a":  1} </script>`, []string{`{"ld":"{\"a\":  1}"}`}},
		{"a page with none of the fields", `extract: {name: {css: h1}}`, "<p>", nil},
		{"each element", `expect: {records: {css: li}}, extract: {id: {css: li, attr: id}, name: {css: b}}`,
			"<b>Shop</b><li id=1><b>Lamp</b><li id=2>", []string{`{"id":"1","name":"Lamp"}`, `{"id":"2"}`}},
		{"JSON keeps its types and digits", `expect: {records: {json: items}}, extract: {id: {json: id}, v: {json: v}}`,
			"{\"items\":[{\"id\":12345678901234567891,\"v\":[1.50,\n true]},{\"id\":\"007\",\"v\":null}]}",
			[]string{`{"id":12345678901234567891,"v":[1.50,true]}`, `{"id":"007"}`}},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantRecords(t, content.Inspect(policy(t, c.keys), page(t, c.body)).Records, c.want...)
		})
	}
}

func TestExtractReadsTheRealCharset(t *testing.T) {
	p := policy(t, `extract: {v: {css: p}}`)
	for _, c := range []struct{ name, label, body, want string }{
		{"header", "koi8-r", "<p>\xde\xc1\xca", "чай"},
		{"meta", "", "<meta charset=shift_jis><p>\x92\x83", "茶"},
		{"late http-equiv", "", strings.Repeat("<link>", 500) + `<meta http-equiv=Content-Type content="text/html; charset=windows-1251"><p>` + "\xf7\xe0\xe9", "чай"},
		{"no label", "", "<p>th\xe9 \x80", "thé €"},
		{"UTF-8 under a server's default", "iso-8859-1", "<p>thé", "thé"},
		{"a meta under a wrong UTF-8", "utf-8", "<meta charset=iso-8859-2><p>\xe8aj", "čaj"},
		{"UTF-8 with a stray byte", "utf-8", "<p>thé \xff été", "thé \uFFFD été"},
		{"UTF-16 with a mark", "utf-8", "\xff\xfe<\x00p\x00>\x00\xe9\x00", "é"},
		{"UTF-16 by label", "utf-16be", "\x00<\x00p\x00>\x00t", "t"},
		{"ISO-2022-JP", "iso-2022-jp", "<p>\x1b$BCc\x1b(B", "茶"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantRecords(t, content.Inspect(p, page(t, c.body, "Content-Type: text/html; charset="+c.label)).Records, `{"v":"`+c.want+`"}`)
		})
	}
}
