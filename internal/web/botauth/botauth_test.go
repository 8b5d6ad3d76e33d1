package botauth

import (
	"crypto/ed25519"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/testkit"
)

// rfcKey is test-key-ed25519, from RFC 9421, B.1.4.
const (
	rfcKeyBody = "MC4CAQAwBQYDK2VwBCIEIJ+DYvh6SEqVTm50DFtMDoQikTmiCqirVv9mWG9qfSnF"
	rfcKey     = "-----BEGIN PRIVATE KEY-----\n" + rfcKeyBody + "\n-----END PRIVATE KEY-----\n"
)

func mustParse(t *testing.T, text string) Key {
	t.Helper()
	key, err := ParseKey(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return key
}

func TestSignatureOfRFC9421B26(t *testing.T) {
	input, signature := mustParse(t, rfcKey).sign([]component{
		{"date", "Tue, 20 Apr 2021 02:07:55 GMT"}, {"@method", "POST"}, {"@path", "/foo"},
		{"@authority", "example.com"}, {"content-type", "application/json"}, {"content-length", "18"},
	}, `;created=1618884473;keyid="test-key-ed25519"`)
	if input != `("date" "@method" "@path" "@authority" "content-type" "content-length");created=1618884473;keyid="test-key-ed25519"` {
		t.Errorf("the input is %s", input)
	}
	if signature != ":wqcAqbmYJ2ji2glfAMaRy4gruYYnx2nEFN2HN6jrnDnQCK1u02Gb04v9EDgwUPiu4A0w6vuQv5lIp5WPpBKRCw==:" {
		t.Errorf("the signature is %s", signature)
	}
}

func TestThumbprintOfRFC8037A3(t *testing.T) {
	public, _ := base64.RawURLEncoding.DecodeString("11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo")
	key := Key{append(make(ed25519.PrivateKey, ed25519.SeedSize), public...)}
	if id := key.ID(); id != "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k" {
		t.Errorf("the thumbprint is %s", id)
	}
}

func TestAKeyIsReadAsVariablesHoldIt(t *testing.T) {
	for _, text := range []string{
		rfcKeyBody, "\ufeff" + rfcKey, strings.ReplaceAll(rfcKey, "\n", "\r\n"),
		strings.ReplaceAll(rfcKey, "\n", " "), strings.ReplaceAll(rfcKey, "\n", `\n`),
	} {
		if got := string(mustParse(t, text).PEM()); got != rfcKey {
			t.Errorf("%q reads as %s", text, got)
		}
	}
	for text, want := range map[string]string{
		"": "Ed25519", "heed-key.pem": "content", rfcKeyBody[:40]: "Ed25519",
		strings.ReplaceAll(rfcKey, "PRIVATE", "PUBLIC"):            "public",
		strings.ReplaceAll(rfcKey, "PRIVATE", "ENCRYPTED PRIVATE"): "passphrase",
	} {
		if _, err := ParseKey(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), rfcKeyBody[:20]) {
			t.Errorf("%q: got %v, want an error that says %q", text, err, want)
		}
	}
}

func TestASignatureHoldsForOneSiteAndAWhile(t *testing.T) {
	const agent = "https://bot.example.com"
	signer, err := NewSigner(config.Signature{Key: "${KEY}", Agent: agent}, func(string) (string, bool) { return rfcKey, true })
	if err != nil {
		t.Fatal(err)
	}
	now, shop := time.Unix(1_900_000_000, 0), &url.URL{Scheme: "https", Host: "Shop.example.com:443"}
	verify := func(h http.Header, authority string, at time.Time) error {
		return testkit.VerifyBot(h, authority, agent, signer.key.Directory(), at)
	}

	first, second, virtual := http.Header{}, http.Header{}, http.Header{"Host": {"inner.example.com:8443"}}
	for _, h := range []http.Header{first, second, virtual} {
		signer.Sign(h, shop, now)
	}
	if err := verify(first, "shop.example.com", now); err != nil {
		t.Error(err)
	}
	if err := verify(virtual, "inner.example.com:8443", now); err != nil {
		t.Error(err)
	}
	if verify(first, "other.example.com", now) == nil || verify(first, "shop.example.com", now.Add(time.Hour)) == nil {
		t.Error("the signature holds for another site, or for an hour")
	}
	if first.Get("Signature") == second.Get("Signature") {
		t.Error("two requests have one nonce")
	}

	own := http.Header{"Signature": {"the API's own"}}
	signer.Sign(own, shop, now)
	if len(own) != 1 || own.Get("Signature") != "the API's own" {
		t.Errorf("a request's own signature became %v", own)
	}
}
