package journal

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/heed/heed/pkg/tasks"
)

// Whatever is read as a plain row must be what the standard library reads, and be written back alike.
func FuzzPlainRow(f *testing.F) {
	const id = `{"id":"000102030405060708090a0b"`
	for _, rest := range []string{
		`,"task":{"url":"http://a/?b&c=<d>"},"line":7}`, `,"source":"a","task":{"url":"http://a/"},"line":10}`,
		`,"task":{"url":"http://a/\"b"},"line":7}`, `,"task":{"url":"http://a/\u0062"},"line":7}`, `,"source":"\t","task":{"url":"a"},"line":1}`,
		`,"task":{"url":"a"},"line":07}`, `,"task":{"url":"a"},"line":+7}`, `,"task":{"url":"a"},"line":}`, `,"task":{"url":"a"}}`,
		`,"task":{"url":"a","priority":1},"line":7}`, `,"task":{"url":"a"},"line":7,"problem":"b"}`, `,"task":{"url":"` + "\xff" + `"},"line":7}`,
	} {
		f.Add([]byte(id + rest))
	}
	f.Fuzz(func(t *testing.T, row []byte) {
		got, ok := decodePlain(row)
		if !ok {
			return
		}
		var want Task
		if err := json.Unmarshal(row, &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s read as %+v, want %+v, %v", row, got, want, err)
		}
		if quick, general := got.Encode(), encodeAny(got); !bytes.Equal(quick, general) {
			t.Fatalf("%s was written as %s", general, quick)
		}
	})
}

// A field that is added to a task must not be dropped from the rows that look plain.
func TestEveryFieldSurvivesInARow(t *testing.T) {
	plain := Task{Task: tasks.Task{URL: "http://example.com/?a&b"}, Line: 3}
	if got, ok := decodePlain(plain.Encode()); !ok || !reflect.DeepEqual(got, plain) {
		t.Fatalf("a plain row read as %+v, %t", got, ok)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Task]()) {
		task := plain
		switch v := reflect.ValueOf(&task).Elem().FieldByIndex(field.Index); v.Kind() {
		case reflect.String:
			v.SetString("x")
		case reflect.Int, reflect.Int64:
			v.SetInt(9)
		case reflect.Bool:
			v.SetBool(true)
		case reflect.Array:
			v.Index(0).SetUint(1)
		case reflect.Slice:
			v.SetBytes([]byte("1"))
		case reflect.Map:
			v.Set(reflect.ValueOf(map[string][]string{"A": {"b"}}))
		default:
			task.Trail.Depth = 1
		}
		if got, err := DecodeTask(task.Encode()); err != nil || !reflect.DeepEqual(got, task) {
			t.Errorf("with %s set, %+v read as %+v, %v", field.Name, task, got, err)
		}
	}
}
