package tabular

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/testkit"
)

type line struct{ kind, meta, data string }

// write returns the tables of some records, by name.
func write(t *testing.T, s *Set, lines ...line) map[string]*bytes.Buffer {
	t.Helper()
	var records bytes.Buffer
	for i, l := range lines {
		s.Note(l.kind, []byte(l.meta), []byte(l.data))
		fmt.Fprintf(&records, `{"id":"%d","url":"u","kind":%q,"meta":%s,"data":%s}`+"\n", i, l.kind, l.meta, l.data)
	}
	files := map[string]*bytes.Buffer{}
	err := s.Write(&records, func(name string) io.Writer {
		files[name] = &bytes.Buffer{}
		return files[name]
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func declared(namesAndSamples ...string) (fields []journal.FieldShape) {
	for pair := range slices.Chunk(namesAndSamples, 2) {
		fields = append(fields, journal.FieldShape{Name: pair[0], Sample: json.RawMessage(pair[1])})
	}
	return fields
}

func TestEachKindHasItsOwnTable(t *testing.T) {
	s := NewSet(Formats{})
	s.Declare("product", declared("sku", "null", "sale", "0.5", "kind", "null"))
	s.Declare("empty", declared("a", "null"))
	files := write(t, s, line{"product", `{"shelf":"=A1"}`, `{"sku":"s1","kind":"tool"}`}, line{"review", "null", `{"stars":5}`}, line{"", "null", `{"x":1}`})
	want := map[string]string{
		"records.csv":         "id,url,kind,shelf,sku,data.kind,stars,x\n0,u,product,'=A1,s1,tool,,\n1,u,review,,,,5,\n2,u,,,,,,1\n",
		"records-product.csv": "id,url,shelf,sku,sale,kind\n0,u,'=A1,s1,,tool\n",
		"records-review.csv":  "id,url,stars\n1,u,5\n",
		"records-empty.csv":   "id,url,a\n",
	}
	if len(files) != len(want) {
		t.Fatalf("wrote %v", slices.Sorted(maps.Keys(files)))
	}
	for name, text := range want {
		if got := files[name].String(); got != byteOrderMark+strings.ReplaceAll(text, "\n", "\r\n") {
			t.Errorf("%s is\n%s", name, got)
		}
	}
}

// query has DuckDB answer a query about a Parquet file, which it calls t.
func query(t *testing.T, file *bytes.Buffer, sql string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.parquet")
	if err := os.WriteFile(path, file.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(testkit.Need(t, "duckdb"), "-list", "-noheader", "-c", "create view t as from '"+path+"'; "+sql).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestDuckDBReadsTheParquetWithItsTypes(t *testing.T) {
	s := NewSet(Formats{NoCSV: true, Parquet: true})
	s.Declare("p", declared("price", "0.5", "never", "0.5", "images", `[""]`, "specs", `{"":null}`, "reviews", `[{"who":null,"stars":0.5}]`))
	files := write(t, s,
		line{"p", `{"shelf":"a"}`, `{"price":10,"images":["x","y"],"specs":{"b":"1","a":"2"},"reviews":[{"who":"é","stars":4},{"stars":1.5},null],` +
			`"stock":9007199254740993,"new":true,"grid":[[1,2],[],[3]],"mixed":1,"long":12345678901234567890,"seller":{"z":{"n":1},"tags":["t"]}}`},
		line{"p", "null", `{"price":null,"images":[],"specs":{},"mixed":["one"],"seller":{"z":null},"bare":{}}`},
		line{"p", "null", `{}`},
	)
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, []string{"records-p.parquet", "records.parquet"}) {
		t.Fatalf("wrote %v", got)
	}
	const types = `id VARCHAR, url VARCHAR, shelf VARCHAR, price DOUBLE, never DOUBLE, images VARCHAR[], specs MAP(VARCHAR, VARCHAR), ` +
		`reviews STRUCT(who VARCHAR, stars DOUBLE)[], stock BIGINT, new BOOLEAN, grid BIGINT[][], mixed VARCHAR, long VARCHAR, ` +
		`seller STRUCT(z STRUCT(n BIGINT), tags VARCHAR[]), bare VARCHAR`
	file := files["records-p.parquet"]
	if got := query(t, file, "select string_agg(column_name || ' ' || column_type, ', ') from (describe t)"); got != types {
		t.Errorf("the types are\n%s", got)
	}
	const nothing = `"stock":null,"new":null,"grid":null,`
	want := `{"id":"0","url":"u","shelf":"a","price":10.0,"never":null,"images":["x","y"],"specs":{"b":"1","a":"2"},` +
		`"reviews":[{"who":"é","stars":4.0},{"who":null,"stars":1.5},null],"stock":9007199254740993,"new":true,"grid":[[1,2],[],[3]],` +
		`"mixed":"1","long":"12345678901234567890","seller":{"z":{"n":1},"tags":["t"]},"bare":null}` + "\n" +
		`{"id":"1","url":"u","shelf":null,"price":null,"never":null,"images":[],"specs":{},"reviews":null,` + nothing +
		`"mixed":"[\"one\"]","long":null,"seller":{"z":null,"tags":null},"bare":"{}"}` + "\n" +
		`{"id":"2","url":"u","shelf":null,"price":null,"never":null,"images":null,"specs":null,"reviews":null,` + nothing +
		`"mixed":null,"long":null,"seller":null,"bare":null}`
	if got := query(t, file, "select to_json(t) from t"); got != want {
		t.Errorf("the rows are\n%s\nwant\n%s", got, want)
	}
}

func TestParquetKeepsWhatIsPastItsLimitsAsJSON(t *testing.T) {
	var wide []string
	for i := range maxNested + 1 {
		wide = append(wide, fmt.Sprintf(`"k%d":1`, i))
	}
	deep := strings.Repeat("[", 100) + "1" + strings.Repeat("]", 100)
	files := write(t, NewSet(Formats{Parquet: true}), line{"", "null", `{"deep":` + deep + `,"wide":{` + strings.Join(wide, ",") + `}}`})
	if got := query(t, files["records.parquet"], "select typeof(wide), wide->>'k1000', typeof(deep) from t"); got != "VARCHAR|1|VARCHAR"+strings.Repeat("[]", maxDepth-1) {
		t.Errorf("got %s", got)
	}
	if got := query(t, write(t, NewSet(Formats{Parquet: true}))["records.parquet"], "select count(*) from t"); got != "0" {
		t.Errorf("with no records: %s", got)
	}
}

func TestParseFormats(t *testing.T) {
	for text, want := range map[string]Formats{"csv": {}, "parquet": {true, true}, "parquet, csv": {Parquet: true}} {
		if got, err := ParseFormats(text); got != want || err != nil {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "xlsx", "csv,"} {
		if _, err := ParseFormats(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
