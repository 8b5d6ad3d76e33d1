package content_test

import (
	"path/filepath"
	"testing"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// example returns the policy that a config in examples/ gives to a first page.
func example(t *testing.T, name string, start content.Link) *config.Policy {
	t.Helper()
	c, err := config.Load(filepath.Join("..", "..", "..", "examples", name, "heed.yaml"), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c.Policy(c.SourceOf(serve(t, start, "").URL))
}

func TestShopExample(t *testing.T) {
	product := listed("/p/7")
	p := example(t, "shop", product).ForPage(product.Task.URL, false)

	wantVerdict(t, content.Inspect(p, serve(t, product, `<div id=waiting-room>`)), classify.Throttled, content.CodeRule, "#waiting-room")
	wantVerdict(t, content.Inspect(p, serve(t, product, `<h1>Wick</h1>`)), classify.Invalid, content.CodeMissingField, ".sku")
}

func TestAPIExample(t *testing.T) {
	start := content.Link{Task: tasks.Task{URL: "https://api.example.com/v1/orders"}}
	p := example(t, "api", start)

	later, all := walk(t, p, start,
		`{"orders":[{"id":1,"total":40.7,"address":{"city":"Oslo"}}],"next_cursor":"c1","has_more":true}`,
		`{"orders":[{"id":2,"total":0}],"next_cursor":"c2","has_more":false}`)
	wantLinks(t, later, start.Task.URL+"?after=c1")
	wantRecords(t, append(all[0].Records, all[1].Records...), `{"order":1,"total":40.7,"city":"Oslo"}`, `{"order":2,"total":0}`)

	wantVerdict(t, content.Inspect(p, serve(t, start, `{"error":{"code":"BUSY"}}`)), classify.Throttled, content.CodeRule, "BUSY")
	wantVerdict(t, content.Inspect(p, serve(t, start, `{"orders":[{"id":3,"total":1}]}`)), classify.Invalid, content.CodeMissingValue, "has_more")
}
