package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
)

// A user has a folder to work in, and an environment.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T, env ...string) *user {
	t.Parallel()
	u := &user{t: t, dir: t.TempDir()}
	u.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HEED_") })
	u.env = append(append(u.env, "HEED_STATE_DIR="+u.path("state"), "HEED_ENGINE=builtin"), env...)
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name string, lines ...string) {
	u.t.Helper()
	if err := os.WriteFile(u.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

// start starts a command line whose arguments hold no spaces.
func (u *user) start(line string) *testkit.Process {
	u.t.Helper()
	args := strings.Fields(line)
	cmd := exec.Command(filepath.Join(testkit.Binaries(u.t), args[0]), args[1:]...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return testkit.StartCommand(u.t, cmd)
}

// run runs a command line, and wants an exit code and some words from it.
func (u *user) run(line string, code exit.Code, words ...string) string {
	u.t.Helper()
	return u.ends(u.start(line), code, words...)
}

func (u *user) ends(p *testkit.Process, code exit.Code, words ...string) string {
	u.t.Helper()
	got := p.Wait()
	if got != int(code) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(p.Output(), w) }) {
		u.t.Fatalf("want exit code %d and %q, got %d and:\n%s", code, words, got, p.Output())
	}
	return p.Output()
}

func deliveredLines[T any](u *user, out, file string) (lines []T) {
	u.t.Helper()
	text, err := os.ReadFile(u.path(filepath.Join(out, file)))
	if err != nil {
		u.t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			u.t.Fatal(err)
		}
		lines = append(lines, value)
	}
	return lines
}

// results reads a delivery's results, by URL.
func (u *user) results(out string) map[string]delivery.Result {
	u.t.Helper()
	results := map[string]delivery.Result{}
	for _, r := range deliveredLines[delivery.Result](u, out, delivery.ResultsFile) {
		results[r.URL] = r
	}
	return results
}

// wantBodies checks that a delivery holds the page of each URL.
func (u *user) wantBodies(out string, site *testkit.Site, urls []string) {
	u.t.Helper()
	results := u.results(out)
	for _, url := range urls {
		body, err := os.ReadFile(u.path(filepath.Join(out, results[url].Body)))
		if err != nil || !bytes.Contains(body, []byte(strings.TrimPrefix(url, site.URL))) {
			u.t.Fatalf("%s: got %+v, with the body %q, %v", url, results[url], body, err)
		}
	}
}

// newSite serves pages, but for /gone, which is missing, and /busy, which asks for an hour's peace.
func newSite(t *testing.T) *testkit.Site {
	return testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/gone":
			http.NotFound(w, r)
		case "/busy":
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			testkit.Page(w, r)
		}
	})
}

func hostOf(site *testkit.Site) string { return strings.TrimPrefix(site.URL, "http://") }
