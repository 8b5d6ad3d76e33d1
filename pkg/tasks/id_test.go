package tasks_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/tasks"
)

const page = "https://example.com/a?x=1&y=2"

// Stored jobs are resumed by these ids, so they must never change.
func TestIDIsStable(t *testing.T) {
	for want, task := range map[string]tasks.Task{
		"2e3aeb118f03a250e3efe287": {URL: page},
		"d0a4dd827661b5db6af5874f": {URL: page, Method: "POST", Body: strings.Repeat("b", 600)},
		"de269cd9d417b1a83c42337e": {URL: page, Location: "de/berlin", IdempotencyKey: "k", Header: http.Header{"B": {"2", "1"}, "Accept": {"a"}}},
	} {
		if got := task.ID().String(); got != want {
			t.Errorf("%+v: got %s, want %s", task, got, want)
		}
	}
}

func TestIDIgnoresWhatIsNotSent(t *testing.T) {
	plain := tasks.Task{URL: page, Header: http.Header{"A": {"1"}, "B": {"2"}}}
	dressed := tasks.Task{
		URL: page + "#top", Method: "get", Header: http.Header{"B": {"2"}, "a": {"1"}},
		Priority: 5, Deadline: time.Hour, NoRetry: true, Meta: json.RawMessage(`{"row":1}`),
	}
	if plain.ID() != dressed.ID() {
		t.Errorf("%s is not %s", plain.ID(), dressed.ID())
	}
}

func TestIDTellsRequestsApart(t *testing.T) {
	seen := map[tasks.ID]tasks.Task{}
	for _, task := range []tasks.Task{
		{URL: page},
		{URL: "https://example.com/a?y=2&x=1"},
		{URL: page + "a"},
		{URL: page, Method: "HEAD"},
		{URL: page, Body: "a"},
		{URL: page, Location: "a"},
		{URL: page, IdempotencyKey: "a"},
		{URL: page, Header: http.Header{"A": {"bc"}}},
		{URL: page, Header: http.Header{"Ab": {"c"}}},
		{URL: page, Header: http.Header{"A": {"b", "c"}}},
		{URL: page, Header: http.Header{"A": {"c", "b"}}},
	} {
		if other, ok := seen[task.ID()]; ok {
			t.Errorf("%+v has the id of %+v", task, other)
		}
		seen[task.ID()] = task
	}
}

func TestIDAsText(t *testing.T) {
	id := tasks.Task{URL: page}.ID()
	if got, err := tasks.ParseID(id.String()); err != nil || got != id {
		t.Errorf("ParseID(%s) = %s, %v", id, got, err)
	}
	if text, err := json.Marshal(id); err != nil || string(text) != `"`+id.String()+`"` {
		t.Errorf("as JSON: %s, %v", text, err)
	}
	for _, text := range []string{"", "abc", strings.Repeat("0", 23) + "g", strings.Repeat("0", 26)} {
		if kept := id; kept.UnmarshalText([]byte(text)) == nil || kept != id {
			t.Errorf("%q was taken for an id, or changed one", text)
		}
	}
}
