package delivery

import (
	"encoding/csv"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

func withRecords(e *journal.End, records ...string) *journal.End {
	for _, record := range records {
		e.Answer.Records = append(e.Answer.Records, json.RawMessage(record))
	}
	return e
}

func TestRecords(t *testing.T) {
	r := newRun(t)
	a, b := withMeta(task(1), `{"sku":"007","price":"mine"}`), task(2)
	r.end(
		withRecords(ended(a, tasks.Completed), `{"id":12345678901234567890,"price":-1.5}`, `{"price":null,"tags":["é",1]}`),
		withRecords(ended(b, tasks.Completed), `{"=name":"=1+1","tags":"a,\"b\""}`, `"bare"`),
		withRecords(ended(task(3), tasks.Failed), `{"of":"a failed page"}`),
	)
	if summary := r.deliver(Options{}); summary.Records != 4 {
		t.Errorf("%d records", summary.Records)
	}
	if got := lines[Record](r, RecordsFile)[2]; got.ID != b.ID || string(got.Data) != `{"=name":"=1+1","tags":"a,\"b\""}` {
		t.Errorf("records.jsonl changed a value: %s", got.Data)
	}
	text, marked := strings.CutPrefix(r.read(TableFile), "\uFEFF")
	got, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	want := [][]string{
		{"id", "url", "sku", "meta.price", "data.id", "price", "tags", "'=name", "value"},
		{a.ID.String(), a.URL, "007", "mine", "12345678901234567890", "-1.5", "", "", ""},
		{a.ID.String(), a.URL, "007", "mine", "", "", `["é",1]`, "", ""},
		{b.ID.String(), b.URL, "", "", "", "", `a,"b"`, "'=1+1", ""},
		{b.ID.String(), b.URL, "", "", "", "", "", "", "bare"},
	}
	if err != nil || !marked || !reflect.DeepEqual(got, want) {
		t.Errorf("byte order mark %t, %v\n got %q\nwant %q", marked, err, got, want)
	}
}
