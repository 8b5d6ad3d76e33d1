package input

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode/utf32"
)

// A sample is a list and its rows, in the form of result.lines.
type sample struct {
	name, text string
	want       []string
}

func check(t *testing.T, o Options, samples []sample) {
	t.Helper()
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) { read(expand(s.text), o).want(t, s.want...) })
	}
}

func TestText(t *testing.T) {
	check(t, Options{}, []sample{
		{"line ends", "$a\r\n\r\n$b\r$c\n$d", []string{"1 $a", "3 $b", "4 $c", "5 $d"}},
		{"comments", "# one, two\n$a # first, of all\n#$off\n$b#part", []string{"2 $a", "4 $b#part"}},
		{"a long preamble", strings.Repeat("#\n", 2500) + "$a", []string{"2501 $a"}},
		{"enclosed", "\"$a\"\n'$b'\n<$c>\n“$d”\n\u200b$e\u00a0\n- $f\n7. $g\x1a", []string{"1 $a", "2 $b", "3 $c", "4 $d", "5 $e", "6 $f", "7 $g"}},
		{"as given", "HTTP://Example.com/%7e?b=2&a=1\n$?q=oak table", []string{"1 HTTP://Example.com/%7e?b=2&a=1", "2 $?q=oak table"}},
		{"bare", "example.com\nexample.com/r?to=$\n192.0.2.1:81/a\nbücher.example", []string{
			"1 https://example.com", "2 $r?to=$", "3 https://192.0.2.1:81/a", "4 https://bücher.example"}},
		{"dots that are no domain", "$a\n1.5\nann@example.com\nNo.", []string{"1 $a", "2 !1.5", "3 !ann@example.com", "4 !No."}},
		{"separators in URLs", "$a,b\n$c;d\n$e|f", []string{"1 $a,b", "2 $c;d", "3 $e|f"}},
		{"a title with a comma", "Shoes, spring\n$a\n$b,c\n$d", []string{"2 $a", "3 $b,c", "4 $d"}},
		{"a header over commas", "URL\n$@1,2\n$@3,4", []string{"2 $@1,2", "3 $@3,4"}},
		{"sections", "[Shoes]\n=====\n$a\n\nHats:\n$b", []string{"3 $a", "6 $b"}},
		{"joined files", "url\n$a\n\uFEFFurl\n$b", []string{"2 $a", "4 $b"}},
		{"mistyped first", "htps:/example.com\n$a\nnot a url", []string{"1 !htps:/example.com", "2 $a", "3 !not a url"}},
		{"only mistyped", "ftp://example.com/a", []string{"1 !ftp://example.com/a"}},
		{"text after a URL", "$a\n$b $c\n$d   Oak\n$e", []string{"1 $a", "2 !$b $c", `3 $d {"title":"Oak"}`, "4 $e"}},
		{"a password", "$a\nhtp://ann:secret@example.com", []string{"1 $a", "2 !htp://ann:xxxxx@example.com"}},
		{"tasks under a title", "Export\n{\"url\":\"$a\",\"n\":1}\n$b", []string{`2 $a {"n":1}`, "3 $b"}},
	})
}

func TestTitles(t *testing.T) {
	check(t, Options{}, []sample{
		{"Markdown", "# Links\n- [Oak, #1](https://example.com/a) - a table, large\n- [x] **[Pine](<$b>)**\n[Elm]($c_(tree) \"hint\")", []string{
			`2 $a {"title":"Oak, #1"}`, `3 $b {"title":"Pine"}`, `4 $c_(tree) {"title":"Elm"}`}},
		{"Markdown with commas", "[Oak]($a), large\n[Pine]($b), small", []string{`1 $a {"title":"Oak"}`, `2 $b {"title":"Pine"}`}},
		{"Markdown that starts like JSON", "[1]($a)\n[\"Two\"]($b)", []string{`1 $a {"title":"1"}`, `2 $b {"title":"\"Two\""}`}},
		{"two links", "$a\n[Oak]($b) or [Pine]($c)", []string{"1 $a", "2 ![Oak]($b) or [Pine]($c)"}},
		{"links in a table", "| n | page |\n|---|---|\n| 1 | [Oak]($a) |", []string{`3 $a {"n":"1"}`}},
		{"a few titles", "$a\n$b | Oak | Shop\n$c\n$d\tPine\n$e", []string{"1 $a", `2 $b {"title":"Oak | Shop"}`, "3 $c", `4 $d {"title":"Pine"}`, "5 $e"}},
		{"bars in titles", "$a | Oak\n$b | Pine | Shop\n$c | Elm", []string{
			`1 $a {"column_2":"Oak"}`, `2 $b {"column_2":"Pine","column_3":"Shop"}`, `3 $c {"column_2":"Elm"}`}},
		{"no-break spaces", "$a\n$b\u00a0|\u00a0Oak\n$c", []string{"1 $a", `2 $b {"title":"Oak"}`, "3 $c"}},
		{"titles first", "Oak table - $a\nPine: $b", []string{`1 $a {"title":"Oak table"}`, `2 $b {"title":"Pine"}`}},
	})
}

func TestTables(t *testing.T) {
	check(t, Options{}, []sample{
		{"meta is text", "sku,Link,note\n007,$a,\n8,\"$b,c\",\"x\n\"\"y\"\"\"\n9,$d", []string{
			`2 $a {"sku":"007","note":""}`, `3 $b,c {"sku":"8","note":"x\n\"y\""}`, `5 $d {"sku":"9","note":""}`}},
		{"titles", "sep=;\nStock, May;;\nAs of;today;\n;;\nWare;Seite;Preis\n;;EUR\nEi;$a;0,30", []string{`7 $a {"Ware":"Ei","Preis":"0,30"}`}},
		{"no header", "1\t$a\n2\t$b", []string{`1 $a {"column_1":"1"}`, `2 $b {"column_1":"2"}`}},
		{"no header, URL first", "$a,Oak table\n$b,Pine", []string{`1 $a {"column_2":"Oak table"}`, `2 $b {"column_2":"Pine"}`}},
		{"trailing commas", "\"$a\",\n\"$b\",", []string{"1 $a", "2 $b"}},
		{"Markdown", "| n | url |\n|---|---|\n| 1 | $a |", []string{`3 $a {"n":"1"}`}},
		{"odd headings", ",n,n,url\n0,1,2,$a", []string{`2 $a {"column_1":"0","n":"1","n_3":"2"}`}},
		{"dotted headings", "product.id,product.url\n1,$a", []string{`2 $a {"product.id":"1"}`}},
		{"numbered", "#,url\n# none yet, sorry\n#12,$a", []string{`3 $a {"#":"#12"}`}},
		{"commented header", "# sku,url\n1,$a", []string{`2 $a {"# sku":"1"}`}},
		{"domains", "file,site,mail\na.jpg,example.com,a@example.com", []string{`2 https://example.com {"file":"a.jpg","mail":"a@example.com"}`}},
		{"domains under dotted headings", "shop.id,shop.url\n1,example.com", []string{`2 https://example.com {"shop.id":"1"}`}},
		{"URL first and mistyped", "url,n\nhtp:/a,1\n$b,2", []string{`2 !htp:/a {"n":"1"}`, `3 $b {"n":"2"}`}},
		{"the first row far down", "url,n\n" + strings.Repeat("\n", 2000) + "$a,1", []string{`2002 $a {"n":"1"}`}},
		{"totals", "n,url,price\n1,$a,5\nTotal,,5", []string{`2 $a {"n":"1","price":"5"}`}},
		{"a shop's domain", "shop,page\nexample.org,$a", []string{`2 $a {"shop":"example.org"}`}},
		{"a URL among notes", "url,note\n$a,new\n$b,$old\n$c,sold", []string{`2 $a {"note":"new"}`, `3 $b {"note":"$old"}`, `4 $c {"note":"sold"}`}},
		{"bad rows", "n,page\n1,n/a\n2,\n3,$a\n4,$b,c\nn,page\n5,$d", []string{
			`2 !n/a {"n":"1"}`, `3 !2 {"n":"2"}`, `4 $a {"n":"3"}`, "5 !4,$b,c", `7 $d {"n":"5"}`}},
		{"stray quotes", "name,url\n\"Big,$a\n5\" nail,$b\n\"a \\\"b\\\"\",$c", []string{
			`2 $a {"name":"\"Big"}`, `3 $b {"name":"5\" nail"}`, `4 $c {"name":"a \"b\""}`}},
	})
}

func TestNamedColumn(t *testing.T) {
	text := expand("Page URL,image\n$a,$a.png\n")
	for _, name := range []string{"Page URL", "page_url", "1"} {
		read(text, Options{URLColumn: name}).want(t, `2 $a {"image":"$a.png"}`)
	}
	read(text, Options{URLColumn: "link"}).wantError(t, `line 1 has "Page URL, image"`)
	read(text, Options{URLColumn: "3"}).wantError(t, "--url-column")
}

func TestLinesThatFitTextAndATable(t *testing.T) {
	text := expand("$a,1\n$b,2")
	asText := read(text, Options{})
	asText.want(t, "1 $a,1", "2 $b,2")
	if len(asText.notices) != 1 || !strings.Contains(asText.notices[0], "--url-column 1") {
		t.Errorf("notices: %q", asText.notices)
	}
	asTable := []string{`1 $a {"column_2":"1"}`, `2 $b {"column_2":"2"}`}
	read(text, Options{URLColumn: "1"}).want(t, asTable...)
	readFrom("list.CSV", strings.NewReader(text), Options{}).want(t, asTable...)
}

func TestEachHeadingIsNoticed(t *testing.T) {
	got := read(expand("Stock,,\n\nn,url,name\n1,$a,x\nHats,,\n2,$b,y"), Options{}).notices
	want := []string{
		`list: line 1: skipped the heading "Stock"`,
		`list: line 3: skipped the heading "n, url, name"`,
		`list: line 5: skipped the heading "Hats"`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestUTF32IsToldByItsMark(t *testing.T) {
	for _, order := range []utf32.Endianness{utf32.LittleEndian, utf32.BigEndian} {
		text, err := utf32.UTF32(order, utf32.UseBOM).NewEncoder().String(expand("url,name\n$a,Größe"))
		if err != nil {
			t.Fatal(err)
		}
		read(text, Options{}).want(t, `2 $a {"name":"Größe"}`)
	}
}

func TestCodePages(t *testing.T) {
	for _, c := range []struct{ encoding, text, want string }{
		{"", "Gr\xf6\xdfe \x80", "Größe €"},
		{"", "\xd1\xf2\xee\xeb", "Стол"},
		{"windows-1250", "\xa3\xf3d\x9f", "Łódź"},
		{"shift_jis", "\x8a\xf7", "机"},
	} {
		got := read(expand("url,name\n$a,"+c.text), Options{Encoding: c.encoding})
		got.want(t, `2 $a {"name":"`+c.want+`"}`)
		if guessed := strings.Contains(got.notices[0], "--encoding"); guessed != (c.encoding == "") {
			t.Errorf("%s: notices %q", c.want, got.notices)
		}
	}
	read(expand("$a"), Options{Encoding: "ansi"}).wantError(t, `--encoding "ansi" is unknown`)
}

func TestAProblemKeepsItsIDWhenLinesMove(t *testing.T) {
	before, after := read(expand("$a\noops"), Options{}), read(expand("$a\n$b\noops\nother"), Options{})
	if before.rows[1].ID != after.rows[2].ID || after.rows[2].ID == after.rows[3].ID {
		t.Errorf("ids %v, then %v and %v", before.rows[1].ID, after.rows[2].ID, after.rows[3].ID)
	}
}
