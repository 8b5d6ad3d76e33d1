package delivery

import (
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json"

	"github.com/heed/heed/pkg/tasks"
)

// TestResultsAreWrittenAsTheirTagsSay sets each field by reflection, so it notices one that addResult lacks.
func TestResultsAreWrittenAsTheirTagsSay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"plain", "<a href='x'>&", `"`, `\`, "tab\t", "\x7f", "é", "\u2028", "\xff", strings.Repeat("long", 20_000)}
	text := func() string { return texts[random.IntN(len(texts))] }
	out := &folder{dir: t.TempDir()}
	defer out.discard()
	got, want := out.scratch(), out.scratch()
	for range 100 {
		var r Result
		for field, value := range reflect.ValueOf(&r).Elem().Fields() {
			if !field.IsExported() || field.Tag.Get("json") == "-" || random.IntN(3) == 0 {
				continue
			}
			switch p := value.Addr().Interface().(type) {
			case *tasks.ID:
				*p = task(random.IntN(9)).ID
			case *time.Time:
				*p = noon.Add(time.Duration(random.IntN(3)) * 1250 * time.Microsecond)
			case *int:
				*p = random.IntN(1000)
			case **int64:
				*p = new(random.Int64N(2) << 40)
			case *bool:
				*p = true
			case *map[string]string:
				*p = map[string]string{text(): text(), text(): text()}
			case *json.RawMessage:
				*p = json.RawMessage("{\"a\": [1, \"<\u2028\"]}")
			default:
				value.SetString(text())
			}
		}
		got.addResult(&r)
		want.add(&r)
	}
	read := func(f *file) []string {
		written, err := f.written()
		check(t, err)
		all, err := io.ReadAll(written)
		check(t, err)
		return strings.Split(strings.ReplaceAll(string(all), "long", ""), "\n")
	}
	gotLines := read(got)
	for i, line := range read(want) {
		if gotLines[i] != line {
			t.Fatalf("got\n%s\nwant\n%s", gotLines[i], line)
		}
	}
	if got.size != want.size {
		t.Errorf("got %d bytes, want %d", got.size, want.size)
	}
}
