package config

import "testing"

func TestSourceOf(t *testing.T) {
	c := mustParse(t, `
sources:
  shop: {hosts: [Shop.example.com, "*.cdn.example.com", "api.example.com:8443/search", bücher.example, "[::1]:8080"]}
  wide: {hosts: ["*.example.com:*"]}
  cart: {hosts: [shop.example.com/cart/]}
  named.example: {rate: 1/s}
  partly.example: {hosts: [partly.example/api]}
`)
	for raw, source := range map[string]string{
		"https://shop.example.com/":             "shop",
		"http://SHOP.example.com.:80/a":         "shop",
		"https://shop.example.com/cart":         "cart",
		"https://shop.example.com/cart/1?a":     "cart",
		"https://shop.example.com/carton":       "shop",
		"https://shop.example.com:8443/":        "wide",
		"https://a.b.cdn.example.com/":          "shop",
		"https://cdn.example.com/":              "wide",
		"https://api.example.com:8443/search/a": "shop",
		"https://api.example.com/search":        "wide",
		"https://xn--bcher-kva.example/":        "shop",
		"https://Bücher.example/":               "shop",
		"http://[::1]:8080/":                    "shop",
		"https://Named.example:443/":            "named.example",
		"https://partly.example/api":            "partly.example",

		"https://example.com/":                 "example.com",
		"https://notexample.com/":              "notexample.com",
		"https://shop.example.com.evil.test/":  "shop.example.com.evil.test",
		"https://shop.example.com@other.test/": "other.test",
		"https://Other.test:443/":              "other.test",
		"http://other.test:443/":               "other.test:443",
		"http://[::1]/":                        "[::1]",

		// These hosts have the name of a source, and must not get its credentials.
		"http://shop/":            "shop~unlisted",
		"https://partly.example/": "partly.example~unlisted",
	} {
		want(t, raw, c.SourceOf(address(raw)), source)
	}
}

func TestSameSources(t *testing.T) {
	c := mustParse(t, "sources: {a: {hosts: [a.example, a.example/b]}}")
	for text, same := range map[string]bool{
		"sources: {a: {hosts: [a.example/b, A.example], rate: 1/s}}": true,
		"sources: {b: {hosts: [a.example, a.example/b]}}":            false,
		"sources: {a: {hosts: [a.example]}}":                         false,
		"":                                                           false,
	} {
		want(t, text, c.SameSources(mustParse(t, text)), same)
	}
}

func TestGlob(t *testing.T) {
	const url = "https://example.com/api/items?page=2"
	for glob, match := range map[Glob]bool{
		"*": true, url: true, "/api/*": true, "*/items*": true, "https://*.com/*page=2": true,
		"/items*": false, "*/items": false, "https://example.com/api": false, "*page=2*2": false,
	} {
		want(t, string(glob), glob.Match(url), match)
	}
}
