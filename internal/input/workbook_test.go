package input

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
)

type sheet struct{ name, state, xml, relations string }

// sheetOf makes a sheet of text cells from rows written as "a,b".
func sheetOf(name string, rows ...string) sheet {
	var xml strings.Builder
	for _, row := range rows {
		xml.WriteString("<row>")
		for cell := range strings.SplitSeq(row, ",") {
			fmt.Fprintf(&xml, `<c t="inlineStr"><is><t>%s</t></is></c>`, cell)
		}
		xml.WriteString("</row>")
	}
	return sheet{name: name, xml: "<sheetData>" + xml.String() + "</sheetData>"}
}

func relation(id, kind, target string) string {
	return fmt.Sprintf(`<Relationship Id=%q Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%s" Target=%q/>`, id, kind, target)
}

func workbook(t testing.TB, sheets ...sheet) string {
	t.Helper()
	parts := map[string]string{
		"_rels/.rels": "<Relationships>" + relation("r", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/sharedStrings.xml": `<sst><si><t>url</t></si><si><r><t>$</t></r><r><t>a_x1200_.png</t></r><rPh><t>reading</t></rPh></si>` +
			`<si><t>one_x000A_two</t></si></sst>`,
		"xl/styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="000"/><numFmt numFmtId="165" formatCode="0.0 &quot;days&quot;"/></numFmts>` +
			`<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="22"/></cellXfs></styleSheet>`,
	}
	tabs, related := "", relation("t", "sharedStrings", "sharedStrings.xml")+relation("s", "styles", "/xl/styles.xml")
	for i, s := range sheets {
		tabs += fmt.Sprintf(`<sheet name=%q state=%q r:id="%d"/>`, s.name, s.state, i)
		related += relation(fmt.Sprint(i), "worksheet", fmt.Sprintf("worksheets/%d.xml", i))
		parts[fmt.Sprintf("xl/worksheets/%d.xml", i)] = "<worksheet>" + s.xml + "</worksheet>"
		parts[fmt.Sprintf("xl/worksheets/_rels/%d.xml.rels", i)] = "<Relationships>" + s.relations + "</Relationships>"
	}
	parts["xl/workbook.xml"] = "<workbook><sheets>" + tabs + "</sheets></workbook>"
	parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" + related + "</Relationships>"
	return archive(t, parts)
}

func archive(t testing.TB, parts map[string]string) string {
	t.Helper()
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for name, content := range parts {
		part, err := w.Create(name)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(part, expand(content))
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestCellsReadAsTheyAreShown(t *testing.T) {
	for cell, want := range map[string]string{
		`t="s"><v>2</v>`:              `one\ntwo`,
		`t="b"><v>1</v>`:              "TRUE",
		`t="str"><f>A1</f><v>x</v>`:   "x",
		`><v>0.30000000000000004</v>`: "0.3",
		`><v>4.006381333931E+12</v>`:  "4006381333931",
		`s="1"><v>45352</v>`:          "2024-03-01",
		`s="4"><v>45352.75</v>`:       "2024-03-01T18:00:00",
		`s="2"><v>7</v>`:              "007",
		`s="3"><v>2.5</v>`:            "2.5",
	} {
		xml := `<sheetData><row r="2"><c r="B2" t="s"><v>0</v></c></row><row r="4"><c r="B4" t="s"><v>1</v></c><c r="AA4" ` + cell + `</c></row></sheetData>`
		read(workbook(t, sheet{name: "S", xml: xml}), Options{}).want(t, `4 $a_x1200_.png {"column_27":"`+want+`"}`)
	}
}

func TestLinksBehindCells(t *testing.T) {
	s := sheetOf("S", "sku,product", "1,Oak")
	s.xml = strings.TrimSuffix(s.xml, "</sheetData>") + `<row><c><v>2</v></c><c t="str"><f>HYPERLINK("$b","Pine")</f><v>Pine</v></c></row>` +
		`</sheetData><hyperlinks><hyperlink ref="B2" r:id="l"/></hyperlinks>`
	s.relations = relation("l", "hyperlink", "$a")
	read(workbook(t, s), Options{}).want(t, `2 $a {"sku":"1","product":"Oak"}`, `3 $b {"sku":"2","product":"Pine"}`)
}

func TestChoosingASheet(t *testing.T) {
	notes, may, june := sheetOf("Notes", "Read me"), sheetOf("May", "Stock", "", "n,url", "1,$a"), sheetOf("June", "$b")
	both := workbook(t, notes, may, june)
	read(both, Options{}).wantError(t, `("May", "June"): name one with --sheet`)
	read(both, Options{Sheet: "june"}).want(t, "1 $b")
	read(both, Options{Sheet: "3"}).want(t, "1 $b")
	read(both, Options{Sheet: "July"}).wantError(t, `"Notes", "May", "June"`)
	read(both, Options{Sheet: "Notes"}).wantError(t, `sheet "Notes": found no column of URLs`)
	june.state = "hidden"
	read(gzipped(workbook(t, notes, may, june)), Options{}).want(t, `4 $a {"n":"1"}`)
}

func TestBadWorkbooks(t *testing.T) {
	with := func(xml string) string { return workbook(t, sheet{name: "S", xml: xml}) }
	for want, text := range map[string]string{
		"cut short":          workbook(t, sheetOf("S", "$a"))[:300],
		"no .xlsx workbook":  archive(t, map[string]string{"list.txt": "$a"}),
		"lacks the text":     with(`<row><c t="s"><v>9</v></c></row>`),
		"damaged: xl/":       with(`<row><c>`),
		"16384 columns":      with(`<row><c r="ZZZZZZ1"/></row>`),
		"nested deeper":      with(strings.Repeat("<a>", 200)),
		"a row is longer":    with("<row>" + strings.Repeat(" ", maxLine+1<<16) + "</row>"),
		"500 times its size": with(strings.Repeat(" ", freelyPacked+1)),
	} {
		read(text, Options{}).wantError(t, want)
	}
}
