package compat

import (
	"bytes"
	"encoding/json"
	"flag"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/heed/heed/"
	record = "testdata/api.txt"
)

var update = flag.Bool("update", false, "rewrite "+record)

func TestExportedAPIIsAsRecorded(t *testing.T) {
	var now []string
	for _, p := range publicPackages(t) {
		now = append(now, describe(p)...)
	}
	slices.Sort(now)
	for _, line := range now {
		if strings.Contains(line, module+"internal/") {
			t.Errorf("users cannot name a type in: %s", line)
		}
	}
	if *update {
		if err := os.WriteFile(record, []byte(strings.Join(now, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(record)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(recorded, now); gone != "" {
		t.Errorf("gone or changed, which breaks users' programs:\n%s", gone)
	}
	if added := without(now, recorded); added != "" {
		t.Errorf("new; if it is meant to last, record it with go test ./internal/compat -update:\n%s", added)
	}
}

func without(lines, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }), "\n")
}

// publicPackages returns every package of the module that a user can import, as the compiler sees it.
func publicPackages(t *testing.T) []*types.Package {
	var paths []string
	for _, p := range list(t, "-e", module+"...") {
		if p.Name == "main" || len(p.GoFiles) == 0 || strings.Contains(p.ImportPath+"/", "/internal/") {
			continue
		}
		paths = append(paths, p.ImportPath)
		// go test reuses a pass unless something that the test itself looked at has changed.
		if _, err := os.ReadDir(p.Dir); err != nil {
			t.Fatal(err)
		}
	}
	exports := map[string]string{}
	for _, p := range list(t, append([]string{"-export", "-deps"}, paths...)...) {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var packages []*types.Package
	for _, path := range paths {
		p, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

type listing struct {
	ImportPath, Name, Dir, Export string
	GoFiles                       []string
}

func list(t *testing.T, args ...string) (packages []listing) {
	cmd := exec.Command("go", append([]string{"list", "-json=ImportPath,Name,Dir,Export,GoFiles"}, args...)...)
	cmd.Dir, cmd.Stderr = filepath.Join("..", ".."), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listing
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}
