package main

import (
	"net/http"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

func TestEveryRequestIsSignedWithTheKeyThatKeygenMade(t *testing.T) {
	u := newUser(t)
	u.run("heed keygen", exit.OK, "/.well-known/http-message-signatures-directory")
	u.run("heed keygen", exit.BadUsage, "heed-key.pem exists")
	if info, err := os.Stat(u.path(keyFile)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the key's file: %v, %v", info, err)
	}
	key, _ := os.ReadFile(u.path(keyFile))
	directory, _ := os.ReadFile(u.path("http-message-signatures-directory"))

	verified := func(next http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if err := testkit.VerifyBot(r.Header, r.Host, "https://bot.example.com", directory, time.Now()); err != nil {
				t.Errorf("%s%s: %v", r.Host, r.URL, err)
			}
			next(w, r)
		}
	}
	other := testkit.NewSite(t, verified(testkit.Page))
	site := testkit.NewSite(t, verified(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, other.URL+"/lamp", http.StatusFound)
			return
		}
		testkit.Page(w, r)
	}))
	u.write("heed.yaml", `signature: {key: "${HEED_KEY}", agent: "https://bot.example.com/"}`, "allow_networks: [127.0.0.0/8]", "defaults: {rate: 50/s}")
	line := "heed run --config heed.yaml " + site.URL + "/moved"

	u.run(line, exit.BadUsage, "HEED_KEY", "not set")
	u.env = append(u.env, "HEED_KEY="+keyFile)
	u.run(line, exit.BadUsage, "signature.key", "the content of")
	u.run("heed check --config heed.yaml", exit.BadUsage, "signature.key")
	u.env = append(u.env, "HEED_KEY="+string(key))
	u.run(line, exit.OK)
	if len(site.Hits()) != 2 || len(other.Hits()) != 2 {
		t.Errorf("want robots.txt and a page at each site, got %v and %v", site.Hits(), other.Hits())
	}

	u.write("heed.yaml", `signature: {key: MC4CAQAwBQYDK2VwBCIEI, agent: "http://bot.example.com"}`)
	u.run(line, exit.BadUsage, "want ${NAME}", "want an https URL")
}
