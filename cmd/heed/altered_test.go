package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/heed/heed/internal/base/exit"
)

// alter changes one bit of the first file that matches a pattern.
func (u *user) alter(pattern string) {
	u.t.Helper()
	paths, _ := filepath.Glob(u.path(pattern))
	if len(paths) == 0 {
		u.t.Fatalf("there is no %s", pattern)
	}
	data, err := os.ReadFile(paths[0])
	if err == nil {
		data[0] ^= 1
		err = os.WriteFile(paths[0], data, 0o600)
	}
	if err != nil {
		u.t.Fatal(err)
	}
}

func TestAnAlteredBodyIsNeverExported(t *testing.T) {
	o, site := newOperator(t), newSite(t)
	o.write("urls.txt", site.URLs("/item/", 3)...)
	o.run("heed run urls.txt --job hurt", exit.OK)
	o.alter("store/jobs/hurt/packs/*/*")
	for _, mode := range []string{"files", "files", "named", "warc"} { // the second must not take up what the first left
		o.run("heed export hurt --out "+mode+" --bodies "+mode, exit.Error, "jobs/hurt/packs/", "not as it was stored")
	}
}

func TestALocalRunFetchesAnAlteredBodyAgain(t *testing.T) {
	u, site := newUser(t), newSite(t)
	urls := site.URLs("/item/", 3)
	u.write("urls.txt", urls...)
	u.run("heed run urls.txt --rate 20/s --bodies none", exit.OK)
	u.alter("heed-out/.heed/jobs/local/packs/*/*")
	u.run("heed run urls.txt --rate 20/s --bodies files", exit.OK, "Repairing", "not as it was stored", "3 discovered = 3 completed")
	u.wantBodies("heed-out", site, urls)
	if pages := len(site.Hits()) - site.Count("/robots.txt"); pages != 4 {
		t.Errorf("%d pages were fetched", pages)
	}
}
