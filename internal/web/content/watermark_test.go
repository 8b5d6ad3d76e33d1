package content

import (
	"encoding/json"
	"testing"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/tasks"
)

func TestAMarkGoesIntoItsRequest(t *testing.T) {
	const url = "https://api.example/orders?size=5"
	mark := func(field, value string) *journal.Mark {
		return &journal.Mark{Field: field, Value: json.RawMessage(value)}
	}
	for _, c := range []struct {
		rule, body string
		mark       *journal.Mark
		want       string // the URL, the body and any problem
	}{
		{"param: after", "", nil, url},
		{"param: after, start: 2026-01-01", "", nil, url + "&after=2026-01-01"},
		{"param: after, start: 2026-01-01", "", mark("n", `"2026-03-01T10:00:00+02:00"`), url + "&after=2026-03-01T10%3A00%3A00%2B02%3A00"},
		{"param: after", "", mark("other", "7"), url},
		{"into: a.b", "{}", mark("n", "9007199254740993"), url + `{"a":{"b":9007199254740993}}`},
		{"into: a, start: 5", "{}", nil, url + `{"a":5}`},
		{"into: a", "", mark("n", "1"), url + "watermark: `into` needs a task with a JSON body"},
	} {
		cfg, err := config.Parse("heed.yaml", []byte("defaults: {extract: {n: {json: n}}, watermark: {field: n, "+c.rule+"}}"), config.Overrides{})
		if err != nil {
			t.Fatal(err)
		}
		task := journal.Task{Task: tasks.Task{URL: url, Body: c.body}, Mark: c.mark}
		listed := task.Task.ID()
		NewMarker(cfg, nil).Apply(&task)
		under := journal.Watermarked{Request: listed, Field: "n", Sent: c.want != url}
		if got := task.URL + task.Body + task.Problem; got != c.want || task.Trail.Watermark != under || task.Mark != nil {
			t.Errorf("%s: %s, under %+v", c.rule, got, task.Trail.Watermark)
		}
	}
}

// The digests are stored in each series. If they change, its next run compares nothing.
func TestARulesTextNeverChanges(t *testing.T) {
	cfg, err := config.Parse("heed.yaml", []byte(`defaults: {extract: {r: {css: .r, all: true, fields: {n: {attr: n, css: b, as: number}}}}}`), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	field := &cfg.Policy("").Extract[0]
	var rule ruleText
	rule.add(field)
	const want = ".r |  |  | false |  |  | \nb |  |  | false |  |  | n\n" + "r |  | true |  |  | 1\nn | number | false |  |  | 0\n" + `[{"n":0.5}]`
	if got := string(rule.place) + string(rule.form) + string(sampleOf(field)); got != want {
		t.Errorf("got %q", got)
	}
}
