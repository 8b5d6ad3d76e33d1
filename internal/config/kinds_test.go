package config

import "testing"

func TestTheFirstKindThatMatchesReplacesTheSourcesRules(t *testing.T) {
	p := mustParse(t, `
defaults:
  rate: 7/s
  follow: {depth: 9, exclude: x}
  extract: {title: {css: title}}
  pages:
    - {name: listing, match: /c/, follow: {sitemaps: true}}
    - {name: product, match: /(c|p)/, follow: null, extract: {sku: {css: i}}}`).Policy("any")

	listing, product := p.ForPage("https://a.example/c/1", false), p.ForPage("https://a.example/p/1", false)
	want(t, "a listing", []any{listing.Kind, *listing.Follow, listing.Extract[0].Name}, []any{"listing", Follow{Depth: 3, Sitemaps: true}, "title"})
	want(t, "a product", []any{product.Kind, product.Follow == nil, len(product.Extract), product.Rate}, []any{"product", true, 1, p.Rate})
	want(t, "another page has the source's rules", p.ForPage("https://a.example/about", false) == p, true)

	sitemap := p.ForPage("https://a.example/p/sitemap.xml", true)
	want(t, "a sitemap", []any{sitemap.Kind, sitemap.Follow.Sitemaps}, []any{"", true})

	job := must(ParseJob("", []byte(`defaults: {pages: [{name: own}]}`)))
	want(t, "under a job's kinds", p.With(&job.defaults).ForPage("https://a.example/p/1", false).Kind, "own")
}
