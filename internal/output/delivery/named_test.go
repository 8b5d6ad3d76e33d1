package delivery

import (
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/pkg/tasks"
)

func namedResult(url, disposition string) *Result {
	return &Result{ID: tasks.Task{URL: url}.ID(), URL: url, header: http.Header{"Content-Disposition": {disposition}}}
}

func TestNames(t *testing.T) {
	const site = "https://example.com"
	var n namer
	for _, c := range []struct{ path, disposition, want string }{
		{"/", "", "index.html"},
		{"/files/plan%20B.pdf?v=2", "", "files/plan B.pdf"},
		{"/files/PLAN%20b.pdf", "", "files/PLAN b-ID.pdf"},
		{"/files", "", "files-ID"},
		{"/a", "", "a"},
		{"/a/b", "", "a_/b"},
		{"/get?1", `attachment; filename="x.tar.gz"`, "x.tar.gz"},
		{"/get?2", `attachment; filename="x.tar.gz"`, "x-ID.tar.gz"},
		{"/get?3", `attachment; filename="../../.profile"`, "_.profile"},
		{"/get?4", `attachment; filename="a.txt"; filename*=UTF-8''gr%C3%B6%C3%9Fe.txt`, "größe.txt"},
		{"/get?5", `attachment; filename=report 5.xlsx`, "report 5.xlsx"},
		{"/get?6", `attachment; filename=".."`, "get"},
		{"/%2e%2e%2f/nul.txt", "", "_.._/_nul.txt"},
		{"/c:%5Cx%0A.", "", "c__x_"},
		{"/" + strings.Repeat("é", 200) + ".zip", "", strings.Repeat("é", 73) + ".zip"},
	} {
		r := namedResult(site+c.path, c.disposition)
		want := "bodies/example.com/" + strings.Replace(c.want, "ID", r.ID.String()[:8], 1)
		if got := n.name(r, "x.html"); got != want {
			t.Errorf("%s: got %q, want %q", c.path, got, want)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("/a/../%2e%2e/b", `attachment; filename="..\..\x"`)
	f.Fuzz(func(t *testing.T, target, disposition string) {
		var n namer
		r := namedResult("https://example.com:8443/"+target, disposition)
		first, second := n.name(r, "x.bin"), n.name(r, "x.bin")
		if !fs.ValidPath(second) || strings.Contains(second, "/.") || strings.ContainsAny(second, `\:`) || len(path.Base(second)) > 255 || first == second {
			t.Errorf("got %q and %q", first, second)
		}
	})
}

func TestNamedBodiesAreDeliveredAndRepaired(t *testing.T) {
	for _, loose := range []bool{false, true} {
		r := newRun(t)
		if loose {
			r.bodies = bodies.NewLoose(r.dir)
		}
		fetchPages(r)
		r.deliver(Options{Bodies: Named})
		first := lines[Result](r, ResultsFile)[0].Body
		check(t, os.WriteFile(filepath.Join(r.dir, first), []byte(strings.Repeat("x", len(pages[0]))), 0o666))
		r.deliver(Options{Bodies: Named})
		for n, result := range lines[Result](r, ResultsFile)[:len(pages)] {
			if r.read(result.Body) != pages[n] || !strings.HasPrefix(result.Body, "bodies/"+parseOrEmpty(result.URL).Host+"/item") {
				t.Errorf("%s is in %s", result.URL, result.Body)
			}
		}
	}
}
