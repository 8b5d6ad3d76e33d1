package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/testkit"
)

const (
	configured = " --config heed.yaml --rate 200/s"
	loopback   = "allow_networks: [127.0.0.1/32]"
)

// example copies a folder of examples/, with each of its hosts swapped for the address that follows it.
func (u *user) example(name string, swaps ...string) {
	u.t.Helper()
	swap := strings.NewReplacer(append(swaps, "https://", "http://")...)
	files, _ := filepath.Glob(filepath.Join("..", "..", "examples", name, "*"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			u.t.Fatal(err)
		}
		if filepath.Ext(file) == ".yaml" {
			text = append(text, loopback...)
		}
		u.write(filepath.Base(file), swap.Replace(string(text)))
	}
}

// wantRecords checks the data of a delivery's records, in any order, and that it has no warning.
func (u *user) wantRecords(out string, want ...string) {
	u.t.Helper()
	var got []string
	for _, r := range deliveredLines[delivery.Record](u, out, delivery.RecordsFile) {
		got = append(got, string(r.Data))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		u.t.Errorf("%s has the records\n%v\nwant\n%v", out, got, want)
	}
	if summary, err := delivery.ReadSummary(u.path(out)); err != nil || len(summary.Warnings) > 0 {
		u.t.Errorf("%s has the warnings %+v, %v", out, summary.Warnings, err)
	}
}

// wantUnsaid checks that no secret is in a run's output, or in any file under the user's folder.
func (u *user) wantUnsaid(output string, secrets ...string) {
	u.t.Helper()
	check := func(where, text string) {
		for _, secret := range secrets {
			if strings.Contains(text, secret) {
				u.t.Errorf("%s holds %s", where, secret)
			}
		}
	}
	check("the output", output)
	err := filepath.WalkDir(u.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		check(path, string(text))
		return err
	})
	if err != nil {
		u.t.Error(err)
	}
}

func sendAs(w http.ResponseWriter, contentType, format string, args ...any) {
	w.Header().Set("Content-Type", contentType)
	_, _ = fmt.Fprintf(w, format, args...)
}

// siteOf serves the patterns of an http.ServeMux, and nothing else.
func siteOf(t *testing.T, routes map[string]http.HandlerFunc) *testkit.Site {
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	return testkit.NewSite(t, mux.ServeHTTP)
}

func TestThePaginatedExampleAndItsRefresh(t *testing.T) {
	u := newUser(t)
	site := siteOf(t, map[string]http.HandlerFunc{"/issues": func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("ETag", `"a"`); r.Header.Get("If-None-Match") == `"a"` {
			w.WriteHeader(http.StatusNotModified) // with no Link
			return
		}
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		if page < 2 {
			w.Header().Set("Link", fmt.Sprintf(`</issues?page=%d>; rel="next"`, page+1))
		}
		sendAs(w, "application/json", `[{"id":%d,"title":"Flickers"}]`, page)
	}})
	u.example("paginated", "api.example.com", hostOf(site))
	command := "heed run " + site.URL + "/issues?per_page=100" + configured

	u.run(command+" --out a", exit.OK, "3 completed", "1 listing reached the last page")
	u.run(command+" --out b --since a", exit.OK, "1 listing reached the last page", "3 unchanged")
	for _, out := range []string{"a", "b"} {
		u.wantRecords(out, `{"issue":0,"title":"Flickers"}`, `{"issue":1,"title":"Flickers"}`, `{"issue":2,"title":"Flickers"}`)
	}
}

func TestTheGraphQLExample(t *testing.T) {
	u := newUser(t)
	var stumbled atomic.Bool
	site := siteOf(t, map[string]http.HandlerFunc{"POST /graphql": func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Query     string
			Variables struct{ After string }
		}
		_ = json.NewDecoder(r.Body).Decode(&request)
		page := len(request.Variables.After)
		if !strings.Contains(request.Query, "products") || page == 1 && !stumbled.Swap(true) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		sendAs(w, "application/json", `{"data":{"products":{"nodes":[{"id":%d,"name":"Lamp"}],"pageInfo":{"endCursor":%q,"hasNextPage":%t}}}}`,
			page, request.Variables.After+"x", page < 2)
	}})
	u.example("graphql", "shop.example.com", hostOf(site))

	u.run("heed run tasks.jsonl"+configured, exit.OK, "3 completed", "1 listing reached the last page")
	u.wantRecords("heed-out", `{"product":0,"name":"Lamp"}`, `{"product":1,"name":"Lamp"}`, `{"product":2,"name":"Lamp"}`)
}
