package config

import (
	"strings"
	"testing"
)

func TestTheSessionModeInForce(t *testing.T) {
	for defaults, mode := range map[string]SessionMode{
		"{}":                                    Rotating,
		"{follow: {}}":                          Sticky,
		"{follow: {}, session: {lifetime: 1h}}": Sticky,
		"{follow: {}, session: {mode: rotating}}": Rotating,
		"{pages: [{name: list, follow: {}}]}":     Sticky,
		"{paginate: {next: {css: a}}}":            PerListing,
		"{session: {mode: sticky}}":               Sticky,
	} {
		want(t, defaults, must(Parse("f", []byte("defaults: "+defaults), Overrides{})).Policy("any").SessionMode(), mode)
	}
}

func TestIdentityKeysAreChecked(t *testing.T) {
	const oauth2 = `sources: {a: {hosts: [a.example], auth: {oauth2: {token_url: "https://a.example/t", client_id: a, client_secret: b, params: `
	for text, fault := range map[string]string{
		"robots_agent: pricebot/1.0":      "the bot's name alone",
		oauth2 + "{client_secret: c}}}}}": "beside params",
	} {
		if _, err := Parse("f", []byte(text), Overrides{}); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%s: got %v", text, err)
		}
	}
	want(t, "variables", must(Parse("f", []byte(oauth2+`{account: "${ACCOUNT}"}}}}}`), Overrides{})).Variables(), []string{"ACCOUNT"})
}

func TestMaxBodyOverridesTheDefaultsOnly(t *testing.T) {
	c := must(Parse("f", []byte("defaults: {max_body: 1MiB}\nsources: {a: {hosts: [a.example], max_body: 2MiB}}"), Overrides{MaxBody: 3 << 20}))
	want(t, "sizes", [2]int64{c.Policy("a").MaxBody, c.Policy("other").MaxBody}, [2]int64{2 << 20, 3 << 20})
}
