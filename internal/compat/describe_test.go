package compat

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

// describe returns a line for each thing about p that a user's program can rely on. A compatible change
// only adds lines.
func describe(p *types.Package) []string {
	d := description{p: p}
	for _, name := range p.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch o := p.Scope().Lookup(name).(type) {
		case *types.Const:
			d.add("const %s %s = %s", name, d.text(o.Type()), o.Val().ExactString())
		case *types.Var:
			d.add("var %s %s", name, d.text(o.Type()))
		case *types.Func:
			d.add("func %s%s", name, d.signature(o.Signature()))
		case *types.TypeName:
			d.addType(name, types.Unalias(o.Type()))
		}
	}
	return d.lines
}

type description struct {
	p     *types.Package
	lines []string
}

func (d *description) add(format string, args ...any) {
	d.lines = append(d.lines, strings.TrimPrefix(d.p.Path(), module)+": "+fmt.Sprintf(format, args...))
}

func (d *description) addType(name string, t types.Type) {
	if named, ok := t.(*types.Named); ok {
		name += d.typeParams(named.TypeParams())
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		d.add("type %s struct", name)
		if types.Comparable(t) {
			d.add("type %s is comparable", name)
		}
		for i := range u.NumFields() {
			if f := u.Field(i); f.Exported() {
				d.add("type %s field %s", name, strings.TrimSpace(f.Name()+" "+d.text(f.Type())+" "+u.Tag(i)))
			}
		}
	case *types.Interface: // on one line, since a new method breaks those who implement it
		var methods []string
		for m := range u.Methods() {
			methods = append(methods, m.Name()+d.signature(m.Signature()))
		}
		d.add("type %s interface{%s}", name, strings.Join(methods, "; "))
		return
	default:
		d.add("type %s %s", name, d.text(u))
	}
	onValue := types.NewMethodSet(t)
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f, ok := m.Obj().(*types.Func); ok && f.Exported() {
			kind := "method"
			if onValue.Lookup(f.Pkg(), f.Name()) == nil {
				kind = "pointer method"
			}
			d.add("type %s %s %s%s", name, kind, f.Name(), d.signature(f.Signature()))
		}
	}
}

func (d *description) text(t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		return "func" + d.signature(s)
	}
	return strings.ReplaceAll(types.TypeString(t, types.RelativeTo(d.p)), module+"pkg/", "")
}

// signature leaves out the parameters' names, which may change freely.
func (d *description) signature(s *types.Signature) string {
	params, results := d.tuple(s.Params()), d.tuple(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := d.typeParams(s.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (d *description) tuple(t *types.Tuple) (texts []string) {
	for v := range t.Variables() {
		texts = append(texts, d.text(v.Type()))
	}
	return texts
}

func (d *description) typeParams(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var texts []string
	for p := range list.TypeParams() {
		texts = append(texts, p.Obj().Name()+" "+d.text(p.Constraint()))
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func TestOnlyABreakRemovesALine(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", false},
		{"type T struct{ A, b int }", "type T struct{ A, C int }; func (T) M() {}", false},
		{"func F(a []int) {}", "func F(a ...int) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"const C = 1", "const C = 2", true},
		{"var V int", "var V uint", true},
		{"type T struct{ A int }", "type T struct{ A int; b []int }", true},
		{"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", true},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
	} {
		after := describeSource(t, c.after)
		broke := slices.ContainsFunc(describeSource(t, c.before), func(line string) bool { return !slices.Contains(after, line) })
		if broke != c.breaks {
			t.Errorf("from %q to %q: a break is %v, want %v", c.before, c.after, broke, c.breaks)
		}
	}
}

func describeSource(t *testing.T, source string) []string {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p; "+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	p, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return describe(p)
}
