package input

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/heed/heed/internal/base/weburl"
)

type item struct {
	URL  string `json:"url"`
	Name string `json:"name"`
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// save writes items in a random form, and reports whether it keeps their names.
func save(r *rand.Rand, items []item) (text string, named bool) {
	var out strings.Builder
	switch r.IntN(4) {
	case 0:
		out.WriteString(pick(r, "", "URL\n", "Spring list\n\nLinks\n", "# saved; by hand\n"))
		for _, it := range items {
			fmt.Fprintf(&out, pick(r, "%s\n", "  %s \n\n", "\"%s\"\n"), it.URL)
		}
		return out.String(), false
	case 1:
		w := csv.NewWriter(&out)
		w.Comma = pick(r, ',', ';', '\t', '|')
		rows := pick(r, nil, [][]string{{"Stock, May", ""}, {"", ""}}, [][]string{{"Export"}})
		rows = append(rows, []string{"name", pick(r, "url", "Page URL", "Adresse")})
		for _, it := range items {
			rows = append(rows, []string{it.Name, it.URL})
		}
		_ = w.WriteAll(rows)
	case 2:
		for _, it := range items {
			_ = json.NewEncoder(&out).Encode(it)
		}
	default:
		e := json.NewEncoder(&out)
		e.SetIndent("", pick(r, "", "\t"))
		_ = e.Encode(items)
	}
	return out.String(), true
}

func TestAListReadsTheSameHoweverItIsSaved(t *testing.T) {
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		items := make([]item, 1+r.IntN(8))
		for i := range items {
			items[i].URL = fmt.Sprint(expand("$"), i, pick(r, "", "/a,b", "?x=1;y=2", "/käse", "?f=a|b"))
			items[i].Name = pick(r, "Oak", "007", "1,50", `5" nail`, "a;b\tc|d", "two\nlines", "Größe", "", "photo.jpg")
		}
		text, named := save(r, items)
		text = strings.ReplaceAll(text, "\n", pick(r, "\n", "\r\n", "\r"))
		text, err := pick[encoding.Encoding](r, unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252,
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
			unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		saved := text
		if r.IntN(8) == 0 {
			saved = gzipped(text)
		}
		got := readFrom("list", pick[io.Reader](r, strings.NewReader(saved), iotest.OneByteReader(strings.NewReader(saved))), Options{})

		same := got.err == nil && len(got.rows) == len(items)
		for i := 0; same && i < len(items); i++ {
			var meta item
			_ = json.Unmarshal(got.rows[i].Meta, &meta)
			same = got.rows[i].URL == items[i].URL && got.rows[i].Problem == "" && (!named || meta.Name == items[i].Name)
		}
		if !same {
			t.Errorf("seed %d: %q gave %q, %v", seed, text, got.lines(), got.err)
		}
	}
}

func FuzzRows(f *testing.F) {
	for _, text := range []string{
		"URL\r\n$a # b\n- example.com\nhtp:/x", "t;;\nn;url;x\n1;\"$a\";\"b\nc\"\n2;$b;\"", "\xff\xfea\x00.\x00d\x00e\x00",
		`{"url":"$a","method":"PUT","headers":{"a":"b"},"body":[1],"heed":{"deadline":"1h"},"n":1}`, `{"a":["$a",{"url":"$b"}]}`,
	} {
		f.Add(expand(text), "")
	}
	f.Add(gzipped(expand("a,b\n$a,$b")), "b")
	f.Add(workbook(f, sheetOf("S", "n,url", "1,$a")), "2")
	f.Fuzz(func(t *testing.T, text, column string) {
		got := read(text, Options{URLColumn: column})
		if got.err == nil && len(got.rows) == 0 {
			t.Error("neither a row nor an error")
		}
		line := 1
		for _, row := range got.rows {
			if row.Line < line || !utf8.ValidString(row.URL) || row.Meta != nil && !json.Valid(row.Meta) {
				t.Errorf("after line %d: %+v", line, row)
			}
			line = row.Line
			if _, err := weburl.Parse(row.URL); row.Problem == "" && (err != nil || row.ID != row.Task.ID()) {
				t.Errorf("%+v: %v", row, err)
			}
		}
	})
}
