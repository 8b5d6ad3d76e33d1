package browser

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

const shopScript = `fetch("/stats")
fetch("/api" + location.pathname).then(r => r.json()).then(products => {
	document.body.innerHTML = "<nav><a href=/wicks>Wicks</a></nav>" +
		products.map(p => "<li class=product><h2>" + p.name + "</h2><b class=price>" + p.price + "</b>").join("")
})`

func TestShopExampleThroughALocalRun(t *testing.T) {
	testkit.Need(t, "chromium")
	var throttled atomic.Bool
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/lamps", "/wicks":
			_, _ = fmt.Fprint(w, `<!doctype html><html><head><title>Shop</title></head><body><script src=/shop.js></script></body></html>`)
		case "/shop.js":
			_, _ = fmt.Fprint(w, shopScript)
		case "/api/lamps":
			_, _ = fmt.Fprint(w, `[{"name": "Storm lantern", "price": "39.50"}]`)
		case "/api/wicks":
			if throttled.CompareAndSwap(false, true) {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
			_, _ = fmt.Fprint(w, `[{"name": "Wick", "price": "1.20"}]`)
		case "/stats":
			w.WriteHeader(http.StatusForbidden)
		default:
			http.NotFound(w, r)
		}
	})
	dir := t.TempDir()
	example, err := os.ReadFile("../../../examples/js-shop/heed.yaml")
	if err == nil {
		text := strings.ReplaceAll(string(example), "[shop.example.com]", "['"+strings.TrimPrefix(site.URL, "http://")+"']")
		err = os.WriteFile(filepath.Join(dir, "heed.yaml"), []byte(text), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}

	cmd := exec.Command(filepath.Join(testkit.Binaries(t), "heed"), "run", site.URL+"/lamps", "--config", "heed.yaml")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HEED_STATE_DIR="+dir, "HEED_ENGINE=builtin")
	if code := testkit.StartCommand(t, cmd).Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	for file, words := range map[string][]string{
		"records.csv":    {"Storm lantern,39.50", "Wick,1.20"},
		"attempts.jsonl": {`"throttled"`, "/api/wicks"},
	} {
		text, err := os.ReadFile(filepath.Join(dir, "heed-out", file))
		for _, word := range words {
			if !strings.Contains(string(text), word) {
				t.Errorf("%s lacks %s: %s, %v", file, word, text, err)
			}
		}
	}
}
