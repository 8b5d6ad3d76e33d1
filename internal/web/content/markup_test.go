package content_test

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
)

func TestMarkupIsReadAsWhatItIs(t *testing.T) {
	const rss, xhtml = "application/rss+xml", "application/xhtml+xml"
	feed := func(item string) string {
		return `<?xml version="1.0" encoding="ISO-8859-1"?><rss><channel><item>` + item + `</item></channel></rss>`
	}
	for _, c := range []struct{ name, mediaType, body, locator, want string }{
		{"a feed's link", rss, feed(`<link>/news/1</link>`), `css: link`, "/news/1"},
		{"CDATA", rss, feed(`<title><![CDATA[Wick & <b>oil</b>]]></title>`), `css: title`, "Wick & <b>oil</b>"},
		{"an empty element", rss, feed(`<author/><guid>7</guid>`), `css: author`, ""},
		{"names in any case", rss, feed(`<pubDate isLocal="yes"/>`), `css: "pubDate[isLocal]", attr: isLocal`, "yes"},
		{"a prefix", rss, feed(`<dc:creator>Desk</dc:creator>`), `css: 'dc\:creator'`, "Desk"},
		{"slips that feed readers forgive", rss, "\n" + feed("<title>Th\xe9 &\x0b caf&#x1B;&eacute;</title>") + "<!-- 3 ms", `css: title`, "Thé & café"},
		{"a feed under a default type", "text/html", feed(`<link>/news/1</link>`), `css: link`, "/news/1"},
		{"XML has no scripts", "text/xml", `<film><script>Act one</script></film>`, `css: film`, "Act one"},
		{"XHTML", xhtml, `<html><head><script src="a.js"/><title/></head><body><p>Lamp</p></body></html>`, `css: p`, "Lamp"},
		{"HTML labelled as XHTML", xhtml, `<html><body><p>a<br>b<p>c</body></html>`, `css: p`, "a b"},
		{"HTML after a declaration", "text/html", `<?xml encoding="utf-8"?><div><p>a<p>b</div>`, `css: p`, "a"},
		{"rows without their table", "text/html", "<!-- more -->\n<tr><td>Lamp<td class=price>12</tr>", `css: tr .price`, "12"},
		{"a template", "text/html", `<template><b>{{ price }}</b></template><b>12</b>`, `css: b`, "12"},
		{"a template by name", "text/html", `<template id=state>7</template>`, `css: "#state"`, "7"},
		{"a shadow root", "text/html", `<div><template shadowrootmode=open><b>12</b></template></div>`, `css: div`, "12"},
		{"a frame's fallback", "text/html", `<div>Map<iframe><p>No frames</p></iframe></div>`, `css: div`, "Map"},
	} {
		t.Run(c.name, func(t *testing.T) {
			found := content.Inspect(policy(t, "extract: {v: {"+c.locator+"}}"), page(t, c.body, "Content-Type: "+c.mediaType))
			wantRecords(t, found.Records, `{"v":"`+c.want+`"}`)
		})
	}
}

func TestNoscriptIsInertInTheBrowser(t *testing.T) {
	p := policy(t, `browser: {enabled: true}, extract: {v: {css: b}, all: {css: body}}`)
	wantRecords(t, content.Inspect(p, page(t, `<body><noscript><b>Turn on scripts</b></noscript><b>12</b>`)).Records, `{"v":"12","all":"12"}`)
}

func TestBrokenXMLFailsThePage(t *testing.T) {
	p := policy(t, `extract: {v: {css: item}}`)
	for body, reason := range map[string]string{
		"<rss><item>1</item><item>2":      "breaks off",
		"<rss>\n<item>1 < 2</item></rss>": "line 2",
		strings.Repeat("<item>", 100_000): "512",
	} {
		wantVerdict(t, content.Inspect(p, page(t, body, "Content-Type: text/xml")), classify.Invalid, content.CodeUnparsable, reason)
	}
}

func TestWhatPassesAsJSONIsRead(t *testing.T) {
	const body = `{"name":"NaN, \"Infinity\"","score":1}`
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(body))
	_ = w.Close()

	const rules = `expect: {records: {json: "@this"}}, extract: {name: {json: name}, score: {json: score}}`
	for served, want := range map[string][]string{
		")]}',\n" + body:                           {body},
		"for(;;);" + body:                          {body},
		"\n/**/ show(" + body + ");":               {body},
		packed.String():                            {body},
		body + "\n" + body + "\n":                  {body, body},
		strings.Replace(body, "1", "-Infinity", 1): {`{"name":"NaN, \"Infinity\""}`},
	} {
		wantRecords(t, content.Inspect(policy(t, rules), page(t, served, "Content-Type: application/json")).Records, want...)
	}
	found := content.Inspect(policy(t, "max_body: 20B, "+rules), page(t, packed.String(), "Content-Type: application/json"))
	wantVerdict(t, found, classify.Invalid, content.CodeSize, "max_body")
}

func TestKeysWithDots(t *testing.T) {
	const body = `{"@odata.nextLink":1,"a":{"b":2,"c.d":[{"e.f":3}]},"a.b":4}`
	p := policy(t, `extract: {next: {json: "@odata.nextLink"}, nested: {json: a.b}, deep: {json: a.c.d.0.e.f}, escaped: {json: 'a\.b'}, none: {json: a.c}}`)
	wantRecords(t, content.Inspect(p, page(t, body)).Records, `{"next":1,"nested":2,"deep":3,"escaped":4}`)
}

func TestAStatedCharsetOutranksLabels(t *testing.T) {
	p := policy(t, `charset: SJIS, extract: {v: {css: p}}`)
	for _, body := range []string{"<meta charset=koi8-r><p>\x92\x83", "<p>茶"} {
		wantRecords(t, content.Inspect(p, page(t, body, "Content-Type: text/html; charset=latin1")).Records, `{"v":"茶"}`)
	}
}
