package content_test

import (
	"strings"
	"testing"

	"github.com/heed/heed/internal/web/content"
)

// BenchmarkExtract reads three values from each of a listing's 100 records.
func BenchmarkExtract(b *testing.B) {
	markup := strings.Repeat(`<li><a href=/p/7><h2>Storm lantern</h2></a><b class=price>£39.50</b>`, 100)
	for _, c := range []struct{ name, rules, body string }{
		{"css", `expect: {records: {css: li}}, extract: {a: {css: h2}, b: {css: .price}, c: {css: a, attr: href}}`, markup},
		{"typed", `expect: {records: {css: li}}, extract: {a: {css: h2}, b: {css: .price, as: number}, c: {css: a, as: url}}`, markup},
		{"xpath", `expect: {records: {xpath: //li}}, extract: {a: {xpath: .//h2}, b: {xpath: b}, c: {xpath: a/@href}}`, markup},
		{"json", `expect: {records: {json: "@this"}}, extract: {a: {json: id}, b: {json: name}, c: {json: price.net}}`,
			"[" + strings.Repeat(`{"id":7,"name":"Storm lantern","price":{"net":39.5}},`, 99) + "{}]"},
	} {
		b.Run(c.name, func(b *testing.B) {
			p, served := policy(b, c.rules), page(b, c.body)
			b.ReportAllocs()
			for b.Loop() {
				if found := content.Inspect(p, served); len(found.Records) != 100 {
					b.Fatalf("got %+v", found)
				}
			}
		})
	}
}
