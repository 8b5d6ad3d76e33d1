package tabular

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var cells = map[string]string{
	"=SUM(A1)": "'=SUM(A1)", "+1+1": "'+1+1", "-2+3": "'-2+3", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
	"  =1": "'  =1", "\t=1": "\t'=1", "a;=1": "a;'=1", "a\n=1": "a\n'=1", `a;"=1`: `a;'"=1`,
	"-1.5": "-1.5", "+1,234.50": "+1,234.50", "1e-7": "1e-7", "a=b": "a=b", "me@shop.example": "me@shop.example", "2026-01-02": "2026-01-02",
}

func TestInert(t *testing.T) {
	for text, want := range cells {
		if got := inert(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func FuzzNoCellStartsAFormula(f *testing.F) {
	for text := range cells {
		f.Add(text)
	}
	f.Add("\t\n=1")
	f.Add("; ;=1")
	f.Fuzz(func(t *testing.T, text string) {
		got := inert(text)
		if strings.ReplaceAll(got, "'", "") != strings.ReplaceAll(text, "'", "") {
			t.Fatalf("%q became %q", text, got)
		}
		for part := range strings.FieldsFuncSeq(got, func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }) {
			first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(part, func(r rune) bool { return r == '"' || unicode.Is(unicode.Z, r) }))
			if strings.ContainsRune("=+-@", first) && !number.MatchString(got) {
				t.Fatalf("%q became %q, where %q can be a formula", text, got, part)
			}
		}
	})
}
