package input

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
)

// expand lets tests write $ for the start of a URL.
func expand(text string) string { return strings.ReplaceAll(text, "$", "https://example.com/") }

// A result is all that one reading gave.
type result struct {
	rows    []journal.Task
	notices []string
	err     error
}

func readFrom(name string, r io.Reader, o Options) result {
	var got result
	o.Notice = func(text string) { got.notices = append(got.notices, text) }
	for row, err := range FromReader(name, r, o).Rows() {
		if got.err = err; err == nil {
			got.rows = append(got.rows, row)
		}
	}
	return got
}

func read(text string, o Options) result { return readFrom("list", strings.NewReader(text), o) }

// lines shows each row as "LINE URL META", with "!" before a problem's URL.
func (r result) lines() []string {
	var lines []string
	for _, row := range r.rows {
		url := row.URL
		if row.Problem != "" {
			url = "!" + url
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d %s %s", row.Line, url, row.Meta)))
	}
	return lines
}

func (r result) want(t *testing.T, lines ...string) {
	t.Helper()
	if got, want := strings.Join(r.lines(), "\n"), expand(strings.Join(lines, "\n")); got != want || r.err != nil {
		t.Errorf("got (error %v):\n%s\nwant:\n%s", r.err, got, want)
	}
}

func (r result) wantError(t *testing.T, part string) {
	t.Helper()
	if r.err == nil || !strings.Contains(r.err.Error(), part) {
		t.Errorf("got the error %v after %d rows, want one with %q", r.err, len(r.rows), part)
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestOpen(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "list.txt")
	if err := os.WriteFile(file, []byte(expand("$file")), 0o600); err != nil {
		t.Fatal(err)
	}
	for arg, want := range map[string]string{file: "$file", "-": "$stdin", "$a, b": "$a, b", "example.com/a": "$a"} {
		list, err := Open(expand(arg), strings.NewReader(expand("$stdin")), Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for row, err := range list.Rows() {
			got = append(got, fmt.Sprint(row.URL, err))
		}
		if err := list.Close(); err != nil || !slices.Equal(got, []string{expand(want) + "<nil>"}) {
			t.Errorf("%s gave %q, and %v on closing", arg, got, err)
		}
	}
	for _, missing := range []string{"urls.txt", "urls.csv.gz", "./urls", "notes.md", filepath.Join(dir, "example.com")} {
		if _, err := Open(missing, nil, Options{}); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want it missing", missing, err)
		}
	}
	for _, bad := range []string{dir, "ftp://user:secret@example.com/"} {
		if _, err := Open(bad, nil, Options{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	long := strings.Repeat("x", maxLine+1)
	whole := gzipped(expand(strings.Repeat("$a\n", 5000)))
	for name, c := range map[string]struct{ text, want string }{
		"nothing":        {"", "list: the list holds no URL"},
		"only comments":  {"# soon\n\n", "holds no URL"},
		"only a header":  {"sku,url\n", "holds no URL"},
		"empty array":    {"[]", "holds no URL"},
		"prose":          {"Dear all,\nsee below\n", `no URL in lines 1 to 2, which start with "Dear all,"`},
		"two columns":    {"page,image\n$a,$a.png\n", `("page", "image"): name one with --url-column`},
		"a later second": {"url,mirror\n$a,\n$b,$c\n", "--url-column"},
		"no header":      {"$a,$b\n", "(column 1, column 2)"},
		"two arrays":     {`{"new": ["$a"], "old": ["$b"]}`, "--url-column"},
		"cut array":      {"\n[\"$a\",\n", "line 2: the JSON array that starts here never ends"},
		"cut gzip":       {whole[:len(whole)-12], "damaged or cut short"},
		"old Excel":      {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "save it as .xlsx"},
		"sitemap":        {`<?xml version="1.0"?><urlset>`, "follow.sitemaps"},
		"image":          {"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x00\x00\x00\x01\x00", "not text"},
		"long line":      {"$a\n" + long, "line 2: longer than the limit of 16 MiB"},
		"long task":      {`["` + long, "line 1: longer than the limit"},
		"deep task":      {`{"url":"$a","x":` + strings.Repeat("[", 1e6), "line 1: JSON nested deeper"},
		"wide row":       {"url,n\n$a" + strings.Repeat(",1", 1e5), "line 2: more than the limit of 16384 columns"},
		"padding":        {strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)+"\n"), 2000), "500 times its size"},
	} {
		t.Run(name, func(t *testing.T) { read(expand(c.text), Options{}).wantError(t, c.want) })
	}
}

func TestAFailedReadIsNeverTakenForTheEnd(t *testing.T) {
	for _, text := range []string{"", "$a\n$cut", "n,url\n1,$a\n2,$cut", `"$a"` + "\n$cut", `{"url":"$a"}` + "\n$cut"} {
		got := readFrom("list", io.MultiReader(strings.NewReader(expand(text)), iotest.ErrReader(io.ErrClosedPipe)), Options{})
		if !errors.Is(got.err, io.ErrClosedPipe) || strings.Contains(fmt.Sprint(got.lines()), "cut") {
			t.Errorf("%q gave %q and %v", text, got.lines(), got.err)
		}
	}
}

func TestALongURLFailsAlone(t *testing.T) {
	got := read(expand("$a\n$"+strings.Repeat("x", weburl.MaxLength)+"\n$b"), Options{})
	if len(got.rows) != 3 || got.rows[1].Problem != "line 2: the URL is longer than 64 KiB" || len(got.rows[1].URL) > 2000 {
		t.Errorf("got %.200q, %v", got.lines(), got.err)
	}
}

func TestARowDoesNotWaitForTheNext(t *testing.T) {
	for _, parts := range [][2]string{
		{"$a\n", "$b\n"},
		{"$a\r", "\n$b\r\n"},
		{"example.com\n", "example.org\n"},
		{"# list\nsku,url,note\n1,$a,\n", "2,$b,\n"},
		{`{"url":"$a"}` + "\n", `{"url":"$b"}`},
		{`["$a"`, `,"$b"`},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, w := io.Pipe()
			defer func() { _ = w.Close() }()
			rows := 0
			go func() {
				for _, err := range FromReader("pipe", r, Options{}).Rows() {
					if err == nil {
						rows++
					}
				}
			}()
			for i, part := range parts {
				_, _ = io.WriteString(w, expand(part))
				synctest.Wait()
				if rows != i+1 {
					t.Errorf("%d rows after %q", rows, parts[:i+1])
				}
			}
		})
	}
}

func TestTheCallerMayStopEarly(t *testing.T) {
	for _, text := range []string{"$a\n$b", "n,url\n1,$a\n2,$b", `{"urls":["$a","$b"]}`, workbook(t, sheetOf("S", "$a", "$b"))} {
		if !strings.HasPrefix(text, zipMark) {
			text = expand(text)
		}
		for row, err := range FromReader("list", strings.NewReader(text), Options{}).Rows() {
			if err != nil || row.URL != expand("$a") {
				t.Errorf("got %q, %v", row.URL, err)
			}
			break // yielding again would panic
		}
	}
}

func BenchmarkRows(b *testing.B) {
	const size = 200_000
	for _, form := range []struct{ name, head, row string }{
		{"text", "", "$item/%d?colour=red\n"},
		{"csv", "sku,url,name\n", "%d,$item/%[1]d,Oak table\n"},
		{"jsonl", "", `{"url":"$item/%d","sku":%[1]d}` + "\n"},
	} {
		list, row := []byte(form.head), expand(form.row)
		for i := range size {
			list = fmt.Appendf(list, row, i)
		}
		b.Run(form.name, func(b *testing.B) {
			for b.Loop() {
				for row, err := range FromReader("list", bytes.NewReader(list), Options{}).Rows() {
					if err != nil || row.Problem != "" {
						b.Fatal(row.Problem, err)
					}
				}
			}
			b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "URLs/s")
		})
	}
}
