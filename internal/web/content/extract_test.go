package content_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
)

const productPage = `<html lang=en><h1>Lamp</h1><b class=price>£1,221.99</b><a class=more href="../about#team">About</a>
<div class=gallery><img src=a.jpg><img alt=lazy><img src="/b c.jpg"></div>
<table><tr><th>Weight<td>31 kg<tr><th>Colour<td>Red<tr><th>Colour<td>Blue<tr><td>Note</table>
<div class=review><i class=who>one</i><i class=stars>4</i></div><div class=review></div><div class=review><i class=who>two</i></div>
<p data-props='{"id":7,"tags":["a",null,"b"]}'> A <em>brass</em> lamp </p>
<script>track()</script><script>window.state = {"stock": {"left": 3}};</script>
<script id=data type=application/json>{"size": "12 cm", "html": "<b>Bright</b>", "rows": [{"n": 1}, {"n": 2}]}</script>
<script type=application/ld+json>{"@type": "WebPage", "about": {"@type": "Product", "sku": "other"}}</script>
<script type=application/ld+json><!-- {"@graph": [{"@type": ["Thing", "https://schema.org/Product"], "sku": "007", "name": "a
b", "offers": {"@type": "Offer", "price": "1.221"}}, {"@type": "Product", "gtin": "related"}]}; --></script>`

func TestFields(t *testing.T) {
	for field, want := range map[string]string{
		`{css: .price, as: number}`:                           `1221.99`,
		`{css: .more, as: url}`:                               `"` + site + `/about#team"`,
		`{css: img, attr: src, all: true, as: url}`:           `["` + site + `/lamps/a.jpg","` + site + `/b%20c.jpg"]`,
		`{css: tr, key: {css: th}, value: {css: td}}`:         `{"Weight":"31 kg","Colour":"Red"}`,
		`{css: .gallery, as: url}`:                            `"` + site + `/lamps/a.jpg"`,
		`{css: p, as: html}`:                                  `"A <em>brass</em> lamp"`,
		`{css: p, as: markdown}`:                              `"A *brass* lamp"`,
		`{css: video, all: true}`:                             ``,
		`{fields: {name: {css: h1}, none: {css: h2}}}`:        `{"name":"Lamp"}`,
		`{css: p, attr: data-props, json: tags, all: true}`:   `["a","b"]`,
		`{css: p, attr: data-props, json: id, as: text}`:      `"7"`,
		`{css: p, attr: data-props, fields: {n: {json: id}}}`: `{"n":7}`,
		`{css: .review, all: true, fields: {who: {css: .who}, stars: {css: .stars, as: number}}}`: `[{"who":"one","stars":4},{"who":"two"}]`,

		`{css: script, json: size}`:                                       `"12 cm"`,
		`{css: "#data", json: size, regex: '\d+', as: number}`:            `12`,
		`{css: "#data", json: html, as: markdown}`:                        `"**Bright**"`,
		`{css: "#data", json: html, fields: {b: {css: b}}}`:               `{"b":"Bright"}`,
		`{css: "#data", json: rows, all: true, fields: {m: {json: "n"}}}`: `[{"m":1},{"m":2}]`,
		`{css: script, regex: 'state = (.*);', json: stock.left}`:         `3`,
		`{regex: 'left": (\d)'}`:                                          `"3"`,
		`{css: td, regex: '[A-Z]', all: true}`:                            `["R","B","N"]`,
		`{css: h1, regex: '(Wick)|(La)mp'}`:                               `"La"`,

		`{jsonld: Product, json: sku}`:             `"007"`,
		`{jsonld: Product, json: gtin}`:            ``,
		`{jsonld: Offer, json: price, as: number}`: `1.221`,
		`{jsonld: Product, json: gtin, all: true}`: `["related"]`,

		`{xpath: "//th[.='Weight']/../td", regex: '(\d+) kg', as: number}`: `31`,
		`{xpath: "//img/@src", all: true}`:                                 `["a.jpg","/b c.jpg"]`,
		`{xpath: "//p/text()", all: true}`:                                 `["A","lamp"]`,
		`{xpath: "count(//img)"}`:                                          `3`,
		`{xpath: "//a", attr: href}`:                                       `"../about#team"`,
		`{xpath: "//tr[1]", fields: {v: {xpath: "td"}}}`:                   `{"v":"31 kg"}`,
	} {
		found := content.Inspect(policy(t, "extract: {v: "+field+"}"), page(t, productPage))
		if want != "" {
			want = `{"v":` + want + `}`
		}
		if got := fmt.Sprintf("%s", found.Records); got != "["+want+"]" || found.Verdict.Class != classify.OK || len(found.Coverage.Warnings) > 0 {
			t.Errorf("%s: got %s, want %s; %+v %+v", field, got, want, found.Verdict, found.Coverage.Warnings)
		}
	}
}

func TestXPathKeepsTheCaseAndPrefixesOfXML(t *testing.T) {
	const feed = `<feed xmlns="urn:a" xmlns:dc="urn:b"><entry isNew="y"><pubDate>May</pubDate><dc:creator>Desk</dc:creator>
		<summary>&lt;img src="a.png"&gt;</summary></entry></feed>`
	p := policy(t, `expect: {xpath: /feed, records: {xpath: //entry, fields: [pubDate]}}, extract: {
		new: {xpath: "@isNew"}, by: {xpath: "dc:creator"}, lower: {xpath: pubdate}, in: {css: summary, fields: {img: {css: img, attr: src}}}}`)
	wantRecords(t, content.Inspect(p, page(t, feed, "Content-Type: application/atom+xml")).Records, `{"new":"y","by":"Desk","in":{"img":"a.png"}}`)
}

func TestRecordsInsideAnElement(t *testing.T) {
	p := policy(t, `expect: {jsonld: Product, records: {css: "#data", json: rows, fields: ["n"]}}, extract: {m: {json: "n"}, of: {css: h1}}`)
	wantRecords(t, content.Inspect(p, page(t, productPage)).Records, `{"m":1,"of":"Lamp"}`, `{"m":2,"of":"Lamp"}`)
	moved := strings.Replace(productPage, `"rows"`, `"items"`, 1)
	wantVerdict(t, content.Inspect(p, page(t, moved)), classify.Invalid, content.CodeMissingValue, `nothing is at "rows"`)
}

func TestNumbers(t *testing.T) {
	for _, c := range []struct{ text, lang, decimal, want string }{
		{"£1,221.99", "", "", "1221.99"}, {"1.221,99 €", "en", "", "1221.99"}, {"1\u202f221,99 kr", "", "", "1221.99"},
		{"CHF 1’221.50", "", "", "1221.50"}, {"₹1,23,456", "", "", "123456"}, {"1.221.000", "", "", "1221000"},
		{"from $7", "", "", "7"}, {"12,- €", "", "", "12"}, {"007", "", "", "7"}, {"$.99", "", "", "0.99"}, {"Rs.99", "", "", "99"},
		{"−3,5 °C", "", "", "-3.5"}, {"-$5", "", "", "-5"}, {"Model A-5", "", "", "5"}, {"Now - $5", "", "", "5"}, {"１２８０円", "", "", "1280"},
		{"0.221", "", "", "0.221"}, {"1221.221", "de", "", "1221.221"}, {"12345678901234567891", "", "", "12345678901234567891"},
		{"1.221", "de", "", "1221"}, {"1.221", "de-CH", "", "1.221"}, {"1,221", "en-GB", "", "1221"}, {"1,221", "en", ",", "1.221"},
		{"1.221", "", "", ""}, {"1.221", "und", "", ""}, {"1.221", "{{lang}}", "", ""},
		{"Sold out", "", "", ""}, {"£10 £8", "", "", ""}, {"4.5 of 5", "", "", ""}, {"1.2.2030", "", "", ""}, {"1 2345", "", "", ""},
		{"1.2k", "", "", ""}, {"3 million", "", "", ""}, {"1½", "", "", ""}, {"12<sup>99</sup>", "", "", ""}, {"1,22.5", "", "", ""},
		{"12<span>99</span>", "", "", ""}, {"<i>12</i><i>99</i>", "", "", ""}, {"12<!-- -->99", "", "", "1299"}, {"12<i>.</i><sup>99</sup>", "", "", "12.99"},
		{"1,2 k", "", "", ""}, {"2,5 M€", "", "", ""}, {"5 kg", "", "", "5"}, {"2700 K", "", "", "2700"}, {"5 MB", "", "", "5"},
		{"($5.00)", "", "", ""}, {"(1.200,00)", "", "", ""}, {"12,50-", "", "", ""}, {"(4.5)", "", "", "4.5"}, {"(1,200)", "en", "", "1200"},
	} {
		rule := "extract: {v: {css: b, as: number}}"
		if c.decimal != "" {
			rule = `extract: {v: {css: b, as: number, decimal: "` + c.decimal + `"}}`
		}
		found := content.Inspect(policy(t, rule), page(t, `<html lang="`+c.lang+`"><b>`+c.text+`</b>`))
		want, warnings := `[{"v":`+c.want+`}]`, 0
		if c.want == "" {
			want, warnings = "[]", 1
		}
		if got := fmt.Sprintf("%s", found.Records); got != want || len(found.Coverage.Warnings) != warnings {
			t.Errorf("%+v: got %s and %+v", c, got, found.Coverage.Warnings)
		}
	}
	p := policy(t, `extract: {content: {css: meta, attr: content, as: number}, other: {css: meta, attr: title, as: number}}`)
	wantRecords(t, content.Inspect(p, page(t, `<html lang=de><meta content=1.221 title=1.221>`)).Records, `{"content":1.221,"other":1221}`)
}

func FuzzNumbers(f *testing.F) {
	p := policy(f, `extract: {v: {json: v, as: number, decimal: ","}}`)
	for _, seed := range []string{"-£1,221.99", "1 221,99", ".5", "1e3", "٣٫٥"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		body, _ := json.Marshal(map[string]string{"v": text})
		for _, record := range content.Inspect(p, page(t, string(body))).Records {
			if !json.Valid(record) || strings.Contains(string(record), `:"`) {
				t.Errorf("%q gives %s", text, record)
			}
		}
	})
}

func TestALabelIsNoURL(t *testing.T) {
	found := content.Inspect(policy(t, `extract: {v: {css: a, as: url}}`), page(t, `<a>More</a>`))
	if len(found.Records) > 0 || len(found.Coverage.Warnings) != 1 {
		t.Errorf("got %+v", found)
	}
}

func TestRequired(t *testing.T) {
	const body = `<li><b class=price>4</b><li><b class=price>Ask</b>`
	for rules, reason := range map[string]string{
		`extract: {sku: {css: .prize, required: true}}`:                                        `extract.sku is required: nothing matches ".prize"; the nearest class is "price"`,
		`extract: {a: {css: li, all: true, fields: {b: {css: b, attr: id, required: true}}}}`:  `extract.a.b is required: the first element "b" has no attribute id`,
		`expect: {records: {css: li}}, extract: {price: {css: b, as: number, required: true}}`: `regex, in record 2 of 2`,
	} {
		wantVerdict(t, content.Inspect(policy(t, rules), page(t, body)), classify.Invalid, content.CodeMissingField, reason)
	}
}

func TestARecordIsBounded(t *testing.T) {
	body := strings.Repeat("<div>", 400) + strings.Repeat("x", 100<<10)
	wantVerdict(t, content.Inspect(policy(t, `extract: {v: {css: div, all: true}}`), page(t, body)), classify.Invalid, content.CodeSize, "32 MiB")
}

func TestNoURLHasTheTasksPassword(t *testing.T) {
	to := listed("/")
	to.Task.URL = "https://user:secret@shop.example.com/a/"
	p := policy(t, `extract: {v: {css: a, as: url}, m: {css: a, as: markdown}}`)
	wantRecords(t, content.Inspect(p, serve(t, to, `<a href=b>B</a>`)).Records, `{"v":"`+site+`/a/b","m":"[B](`+site+`/a/b)"}`)
}

func TestTheArticleAsMarkdown(t *testing.T) {
	prose := strings.Repeat("<p>A wick draws the oil up, and the flame, which burns above it, gives a steady light all night.</p>", 8)
	body := `<title>Wicks</title><nav><a href=/>Home</a> Basket</nav><article><h1>Wicks<a href=#top>¶</a></h1>` + prose + `<p><a href=/oil>Oil</a></p>
		<pre><code class=language-go>if lit {` + "\n\t" + `trim()` + "\n" + `}</code></pre>
		<table><tr><th>Size<th>Hours<tr><td>S<td>8</table></article><footer>Imprint</footer>`
	found := content.Inspect(policy(t, `extract: {text: {main: true, as: markdown}, footer: {css: footer}}`), page(t, body))
	var got struct{ Text, Footer string }
	if len(found.Records) != 1 || json.Unmarshal(found.Records[0], &got) != nil || got.Footer != "Imprint" {
		t.Fatalf("got %+v", found)
	}
	for part, wanted := range map[string]bool{
		"# Wicks": true, "[Oil](" + site + "/oil)": true, "```go\nif lit {\n\ttrim()": true, "| S | 8 |": true, "¶": false, "Basket": false, "Imprint": false,
	} {
		if strings.Contains(got.Text, part) != wanted {
			t.Errorf("%q: want %v in\n%s", part, wanted, got.Text)
		}
	}
}

func wantCarried(t *testing.T, found content.Findings, want ...string) {
	t.Helper()
	var got []string
	for _, l := range found.Links {
		got = append(got, strings.TrimPrefix(l.Task.URL, site)+" "+string(l.Task.Meta))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q; %+v", got, want, found.Verdict)
	}
}

func TestCarryNeverTakesANeighboursValue(t *testing.T) {
	p := policy(t, `expect: {records: {css: li}}, follow: {carry: {in: {css: h1}, badge: {css: b}}}`)
	found := content.Inspect(p, page(t, `<h1>Lamps</h1><ul><li><a href=/1></a><b>New</b><li><a href=/2></a></ul><a href=/3></a>`))
	wantCarried(t, found, `/1 {"in":"Lamps","badge":"New"}`, `/2 {"in":"Lamps"}`, `/3 {"in":"Lamps"}`)

	p = policy(t, `follow: {carry: {in: {css: h1, required: true}}}`)
	wantVerdict(t, content.Inspect(p, page(t, `<a href=/1></a>`)), classify.Invalid, content.CodeMissingField, "follow.carry.in")
}

func TestFollowJSON(t *testing.T) {
	const body = `{"shop":"all","rows":[{"id":"a/b c?","shop":"s1","self":"/o/1"},{"id":7,"self":"/x/2"},{"id":".."},{"id":""},{}]}`
	const records = `expect: {records: {json: rows}}, `
	found := content.Inspect(policy(t, records+`follow: {json: id, url: "/o/{}?id={}", carry: {shop: {json: shop}}}`), page(t, body))
	wantCarried(t, found, `/o/a%2Fb%20c%3F?id=a%2Fb%20c%3F {"shop":"s1"}`, `/o/7?id=7 {"shop":"all"}`)
	if got := found.Coverage.Skipped["no_value"]; got != 3 {
		t.Errorf("%d skipped for having no value", got)
	}
	wantCarried(t, content.Inspect(policy(t, records+`follow: {json: self, exclude: /x/}`), page(t, body)), "/o/1 ")
	wantCarried(t, content.Inspect(policy(t, `follow: {json: "rows.#.self"}`), page(t, body)), "/o/1 ", "/x/2 ")
	if found := content.Inspect(policy(t, `follow: {json: rows.1.id}`), page(t, body)); len(found.Links) > 0 || len(found.Coverage.Warnings) != 1 {
		t.Errorf("an id with no template gives %+v", found)
	}
}

func TestRoutesArePagesOnlyInTheBrowser(t *testing.T) {
	const body = `<a href="#/a"></a><a href="/app#!b"></a><a href="#/"></a><a href="#top"></a><a class=next href="#/list/2"></a>`
	wantCarried(t, content.Inspect(policy(t, `follow: {}`), page(t, body)), "/app ")
	found := content.Inspect(policy(t, `follow: {}, paginate: {next: {css: .next}}, browser: {enabled: true}`), page(t, body))
	wantCarried(t, found, "/lamps/#/a ", "/app#!b ")
	if found.Next == nil || found.Next.Task.URL != site+"/lamps/#/list/2" {
		t.Errorf("the next page is %+v", found.Next)
	}
}

func TestAPageNumberGoesIntoTheHashRoute(t *testing.T) {
	const rules = `expect: {records: {css: li}}, paginate: {page: {param: p}}, browser: {enabled: %v}`
	for _, c := range []struct {
		inBrowser  bool
		from, want string
	}{
		{true, "/#/list", "/#/list?p=2"},
		{true, "/?v=1#/list?p=4&q=a", "/?v=1#/list?p=5&q=a"},
		{true, "/?p=4#/list", "/?p=5#/list"},
		{false, "/#/list", "/?p=2"},
	} {
		next := content.Inspect(policy(t, fmt.Sprintf(rules, c.inBrowser)), serve(t, listed(c.from), "<li>Lamp")).Next
		if next == nil || next.Task.URL != site+c.want {
			t.Errorf("%+v: got %+v", c, next)
		}
	}
}

func TestAQueryIsSentInThePagesCharset(t *testing.T) {
	found := content.Inspect(policy(t, `follow: {}`), page(t, "<a href='/?q=\xe9&#x8336;'>", "Content-Type: text/html; charset=latin1"))
	wantCarried(t, found, "/?q=%E9%26%2333590%3B ")
}

func TestMissesSayWhy(t *testing.T) {
	p := policy(t, `paginate: {next: {css: "div .next"}}, follow: {css: nav}, extract: {name: {css: h1}, a: {jsonld: Recipe}, b: {json: id},
		c: {css: "#data", json: rows.0.m}, d: {css: h1, regex: '\d'}, e: {css: h1, as: number}, f: {css: .review, all: true, fields: {who: {css: .who}}}}`)
	served := page(t, productPage)
	got := fmt.Sprint(content.Misses(p, served, content.Inspect(p, served)))
	for _, want := range []string{
		`extract.a no JSON-LD object has the type "Recipe"; the types found are "Product, Thing, WebPage"`, "extract.b the page is not JSON",
		`"rows.0" is a JSON object with the keys "n"`, "extract.d nothing matches the pattern", `extract.e "Lamp"`, "extract.f.who missing in 1 of 3",
		`follow.css nothing matches "nav"`, `paginate.next nothing matches "div .next", though "div" matches`,
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "extract.name") {
			t.Errorf("want %q in %s", want, got)
		}
	}
}
