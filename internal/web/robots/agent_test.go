package robots

import (
	"net/url"
	"testing"
)

func TestName(t *testing.T) {
	const chrome = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0 Safari/537.36"
	for agent, want := range map[string]string{
		"heed/1.0 (ops@example.com)":                                     "heed",
		"Mozilla/5.0 (compatible; PriceBot/1.0; +https://example.com/2)": "pricebot",
		"Mozilla/5.0 (compatible;Tide-Watch)":                            "tide-watch",
		"Mozilla/4.0 (compatible; MSIE 8.0; Trident/4.0; PriceBot)":      "pricebot",
		chrome + " (compatible; PriceBot/1.0)":                           "pricebot",
		chrome + " Tides/2.1":                                            "tides",
		chrome + " (+https://example.com/2024)":                          "mozilla",
		chrome:                                                           "mozilla",
	} {
		if got := Name(agent); got != want {
			t.Errorf("%s: got %q, want %q", agent, got, want)
		}
	}
}

func TestAGroupIsMatchedByTheBotsName(t *testing.T) {
	const ours = "Mozilla/5.0 (compatible; PriceBot/1.0)"
	for group, barred := range map[string]bool{"pricebot": true, ours: true, "Mozilla": false, "Mozilla/5.0 (compatible; mothbot/2.0)": false} {
		if allowed, _ := Parse([]byte("User-agent: "+group+"\nDisallow: /"), ours).Allows(&url.URL{Path: "/a"}); allowed == barred {
			t.Errorf("under the group %s: allowed is %v", group, allowed)
		}
	}
}
