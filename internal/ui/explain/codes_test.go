package explain

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const root = "../../.."

// stringsInTree parses the program, and gives each string constant, with its type if it names one,
// and each value of a field called Code.
func stringsInTree(t *testing.T, constant func(name, kind, value string), code func(ast.Expr)) {
	visit := func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ValueSpec:
			for i, value := range n.Values {
				if text, ok := literal(value); ok {
					constant(n.Names[i].Name, lastName(n.Type), text)
				}
			}
		case *ast.KeyValueExpr:
			if strings.EqualFold(lastName(n.Key), "code") {
				code(n.Value)
			}
		}
		return true
	}
	for _, dir := range []string{"cmd", "heedhttp", "internal", "pkg"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err == nil {
				ast.Inspect(file, visit)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func literal(e ast.Expr) (string, bool) {
	if l, ok := e.(*ast.BasicLit); ok && l.Kind == token.STRING {
		text, err := strconv.Unquote(l.Value)
		return text, err == nil
	}
	return "", false
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

// wantRows checks that the first cells of a page's tables name exactly some words.
func wantRows(t *testing.T, page string, words map[string]bool, besides *regexp.Regexp) {
	text, err := os.ReadFile(filepath.Join(root, "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	missing := maps.Clone(words)
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(string(text), -1) {
		for _, match := range regexp.MustCompile("`([a-z0-9_]+)`").FindAllStringSubmatch(cell, -1) {
			if delete(missing, match[1]); !words[match[1]] && !besides.MatchString(match[1]) {
				t.Errorf("docs/%s has %s, which the program does not", page, match[1])
			}
		}
	}
	if len(missing) > 0 {
		t.Errorf("docs/%s has no row for %v", page, slices.Sorted(maps.Keys(missing)))
	}
}

func TestEveryCodeHasACureAndEveryPatternIsDescribed(t *testing.T) {
	codes, patterns, constants := map[string]bool{}, map[string]bool{}, map[string]string{}
	var named []string
	stringsInTree(t, func(name, kind, value string) {
		switch constants[name] = value; {
		case kind == "Pattern":
			patterns[value] = true
		// A run's Stop is a code, and so is each Hold of a gate but the operator's.
		case strings.HasPrefix(name, "Code"), kind == "Stop", kind == "Hold" && name != "HoldOperator":
			codes[value] = true
		}
	}, func(value ast.Expr) {
		if text, ok := literal(value); ok {
			codes[text] = true
		} else if name := lastName(value); ast.IsExported(name) {
			named = append(named, name)
		}
	})
	for _, name := range named {
		codes[constants[name]] = true
	}
	delete(codes, "")
	wantRows(t, "troubleshooting.md", codes, regexp.MustCompile(`^http_\d{3}$`))
	wantRows(t, "insight.md", patterns, regexp.MustCompile(`^$`))
}
