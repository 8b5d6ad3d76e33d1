package classify_test

import (
	"strings"
	"testing"

	"github.com/heed/heed/pkg/classify"
)

// shopPage returns about 200 kB of a shop's markup: styles, scripts, a long
// menu, and then cards that each hold text.
func shopPage(text string) classify.Response {
	card := `<div class="card card--wide" data-sku="A-1042"><a class="card__link" href="/p/lantern?ref=grid">` +
		`<img src="/img/lantern-640.webp" alt="" loading="lazy" width="640"></a><p class="card__text">` + text + "</p></div>\n"
	top := "<style>" + strings.Repeat(".card>a{margin:0 4px}\n", 1000) + "</style>" +
		strings.Repeat(`<script src="/js/chunk.js" defer></script><link rel="stylesheet" href="/css/site.css">`, 10) +
		"<script>" + strings.Repeat(`if (a < b) track("</b>", a);`, 1000) + "</script>" +
		"<nav>" + strings.Repeat(`<li class="menu__item"><a href="/c/lamps">Lamps</a></li>`, 150) + "</nav>"
	return htmlPage(200, "Lanterns | The Chandlery", top+strings.Repeat(card, (200_000-len(top))/len(card)), usualHeaders...)
}

var usualHeaders = []string{"Date: Sat, 14 Mar 2026 12:00:00 GMT", "Server: nginx", "Vary: Accept-Encoding", `ETag: "5f2"`}

func BenchmarkJudge(b *testing.B) {
	for _, c := range []struct {
		name string
		r    classify.Response
	}{
		{"html-3kB", htmlPage(200, "Ferries", "<h1>North pier</h1>"+(article + article)[:2900], usualHeaders...)},
		{"html-200kB", shopPage("A brass storm lantern that burns for twenty hours.")},
		{"html-200kB-no-text", shopPage("")},
		{"json-3kB", jsonPage(200, `{"items":[`+strings.Repeat(`{"id":1042,"name":"Storm lantern","price":39.5},`, 62)+`{}]}`, usualHeaders...)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if v := classify.Judge(c.r); v.Class != classify.OK {
					b.Fatal(v.Reason)
				}
			}
		})
	}
}
