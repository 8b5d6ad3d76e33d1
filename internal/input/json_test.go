package input

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/pkg/tasks"
)

func TestJSON(t *testing.T) {
	check(t, Options{}, []sample{
		{"array", "[\"$a\",\n {\"Url\": \"$b\", \"n\": [1, 2.50]},\n 7,\n]", []string{"1 $a", `2 $b {"n":[1,2.50]}`, "3 !7"}},
		{"escapes", `["https:\/\/example.com\/a?b=1\u0026c=\"]"]`, []string{`1 $a?b=1&c="]`}},
		{"indented objects", "{\n \"url\": \"$a\"\n}\n{\n \"url\": \"$b\"\n}", []string{"1 $a", "4 $b"}},
		{"wrapped", "{\"n\": 2, \"tags\": [\"x\"],\r\n\"items\": [\r\n{\"url\": \"$a\"},\r\n\"$b\"]}", []string{"3 $a", "4 $b"}},
		{"comments and URLs", "# tasks\n// two\n{\"url\":\"$a\"}\n$b,c", []string{"3 $a", "4 $b,c"}},
		{"fenced", "```json\n[\"$a\"]\n```", []string{"2 $a"}},
		{"cut first line", "{\"url\":\"$a\n{\"url\":\"$b\"}", []string{`1 !{"url":"$a`, "2 $b"}},
		{"cut line", "{\"url\":\"$a\"}\n{\"x\":[1,\n{\"url\":\"$b\"}", []string{"1 $a", `2 !{"x":[1,`, "3 $b"}},
		{"line cut at its brace", "{\"url\":\"$a\"}\n{\n{\"url\":\"$b\"}", []string{"1 $a", `2 !{`, "3 $b"}},
		{"cut element", "[\n {\"url\":\"$a\",\n {\"url\":\"$b\"}\n]", []string{`2 !{"url":"$a",`, "3 $b"}},
	})
	read(expand(`{"link":"$a","url":"$b"}`), Options{URLColumn: "LINK"}).want(t, `1 $a {"url":"$b"}`)
	read(expand(`{"new":["$a"],"old":["$b"]}`), Options{URLColumn: "old"}).want(t, "1 $b")
}

func TestAWholeTask(t *testing.T) {
	got := read(expand(`{"URL": "$a", "Method": "post", "headers": {"x-page": 2, "accept": ["a", "b"]}, "body": {"q": 1}, "id": 12345678901234567890,
		"heed": {"idempotency_key": "k", "Priority": -2, "location": "de/berlin", "deadline": "2d", "retry": false}}`), Options{})
	want := tasks.Task{
		URL: expand("$a"), Method: "POST", Body: `{"q":1}`, Meta: []byte(`{"id":12345678901234567890}`),
		Header:         http.Header{"X-Page": {"2"}, "Accept": {"a", "b"}, "Content-Type": {"application/json"}},
		IdempotencyKey: "k", Priority: -2, Location: "de/berlin", Deadline: 48 * time.Hour, NoRetry: true,
	}
	if len(got.rows) != 1 || !reflect.DeepEqual(got.rows[0].Task, want) || got.rows[0].ID != want.ID() {
		t.Errorf("got %+v, %v", got.rows, got.err)
	}
}

func TestABadTaskFailsAloneAndKeepsItsSecrets(t *testing.T) {
	for line, want := range map[string]string{
		`{"link":"$a","headers":{"Key":"secret"}}`:         `no "url" field; --url-column`,
		`{"url":"$a","headers":{"Key":"secret"`:            "not valid JSON",
		`{'url':'$a','headers':{'Key':'secret'}}`:          "not valid JSON",
		`{"url":"$a","headers":{"Key":"secret\nx"}}`:       `header "Key" is not one line`,
		`{"url":"$a","headers":{"Key: secret":"x"}}`:       "a header's name",
		`{"url":"$a","headers":["Key: secret"]}`:           `"headers" is not an object`,
		`{"url":"$a","body":"secret"}`:                     `a GET request takes no "body"`,
		`{"n":"a/b","url":"http://ann:secret@example.com"`: "not valid JSON",
		`{"url":7}`:                                   "not a URL",
		`{"url":"$a","URL":"$b"}`:                     "twice",
		`{"url":"$a","method":"GET IT"}`:              "not a method",
		`{"url":"$a","heed":true}`:                    `"heed" is not an object`,
		`{"url":"$a","heed":{"retries":false}}`:       "heed.retries: no such setting",
		`{"url":"$a","heed":{"retry":"never"}}`:       "neither true nor false",
		`{"url":"$a","heed":{"priority":1.5}}`:        "not a whole number",
		`{"url":"$a","heed":{"deadline":"tomorrow"}}`: "not a duration",
	} {
		got := read(expand(`{"url":"$a"}`+"\n"+line+"\n"+`{"url":"$b"}`), Options{})
		if len(got.rows) != 3 || got.rows[2].Problem != "" {
			t.Errorf("%s gave %q, %v", line, got.lines(), got.err)
			continue
		}
		bad := got.rows[1]
		if !strings.HasPrefix(bad.Problem, "line 2: ") || !strings.Contains(bad.Problem, want) ||
			strings.Contains(string(bad.Encode()), "secret") || bad.ID == got.rows[0].ID {
			t.Errorf("%s gave %s, want %q", line, bad.Encode(), want)
		}
	}
}
