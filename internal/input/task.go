package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/tasks"
)

// jsonTask yields one JSON value: a URL, or an object that describes a task.
func (p *parser) jsonTask(line int, text string) error {
	if !strings.HasPrefix(text, "{") {
		return p.url(line, text, nil)
	}
	if !json.Valid([]byte(text)) {
		why := json.Unmarshal([]byte(text), new(json.RawMessage))
		return p.problem(line, text, nil, fmt.Errorf("this is not valid JSON: %w", why))
	}
	object := gjson.Parse(text)
	t, err := p.readTask(object)
	if err != nil {
		return p.problem(line, cmp.Or(p.urlField(object).Str, text), t.Meta, err)
	}
	return p.task(line, t)
}

func (p *parser) isURLField(f field) bool {
	return sameName(f.key.Str, cmp.Or(p.URLColumn, "url"))
}

// urlField returns the field that the user named, or else "url".
func (p *parser) urlField(object gjson.Result) gjson.Result {
	fields := fieldsOf(object)
	if i := p.urlIndex(fields); i >= 0 {
		return fields[i].value
	}
	return gjson.Result{}
}

func (p *parser) urlIndex(fields []field) int {
	if i := slices.IndexFunc(fields, p.isURLField); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f field) bool { return sameName(f.key.Str, "url") })
}

// readTask returns the task's Meta even with an error.
func (p *parser) readTask(given gjson.Result) (tasks.Task, error) {
	var (
		t     tasks.Task
		meta  object
		body  gjson.Result
		first error
	)
	fields := fieldsOf(given)
	urlAt := p.urlIndex(fields)
	if urlAt < 0 {
		first = fmt.Errorf("the task has no %q field; --url-column names another", cmp.Or(p.URLColumn, "url"))
	}
	for i, f := range fields {
		var err error
		switch name := strings.ToLower(trim(f.key.Str)); {
		case i == urlAt:
			t.URL, err = readURL(f.value.Str)
		case p.isURLField(f):
			err = fmt.Errorf("the task has %q twice", excerpt(f.key.Str))
		case name == "method":
			t.Method, err = readMethod(f.value)
		case name == "headers":
			t.Header, err = readHeader(f.value)
		case name == "body":
			body = f.value
		case name == "heed":
			err = readSettings(&t, f.value)
		default:
			meta.add(f.key.Raw, compact(f.value.Raw))
		}
		first = cmp.Or(first, err)
	}
	t.Meta = meta.close()
	first = cmp.Or(first, setBody(&t, body))
	return t, first
}

func readMethod(value gjson.Result) (string, error) {
	method := strings.ToUpper(trim(value.String()))
	if method == "" {
		return "", nil
	}
	if value.Type != gjson.String || !httpguts.ValidHeaderFieldName(method) || method == http.MethodConnect {
		return "", fmt.Errorf("%s is not a method that heed sends: want one such as GET or POST", excerpt(value.Raw))
	}
	return method, nil
}

func readHeader(value gjson.Result) (http.Header, error) {
	if value.Type != gjson.Null && !value.IsObject() {
		return nil, errors.New(`"headers" is not an object such as {"Accept": "text/html"}`)
	}
	var header http.Header
	for name, values := range value.ForEach {
		for _, v := range values.Array() { // one value is a list of one, and null of none
			if !httpguts.ValidHeaderFieldName(name.Str) {
				return nil, errors.New("a header's name is empty, or has a space or a mark such as a colon in it")
			}
			if v.Type == gjson.JSON || !httpguts.ValidHeaderFieldValue(v.String()) {
				return nil, fmt.Errorf("the value of the header %q is not one line of text", excerpt(name.Str))
			}
			if header == nil {
				header = http.Header{}
			}
			header.Add(name.Str, v.String())
		}
	}
	return header, nil
}

// setBody sends a string as it is, and any other value as JSON.
func setBody(t *tasks.Task, body gjson.Result) error {
	switch body.Type {
	case gjson.Null, gjson.String:
		t.Body = body.Str
	default:
		t.Body = compact(body.Raw)
		if t.Header == nil {
			t.Header = http.Header{}
		}
		if t.Header.Get("Content-Type") == "" {
			t.Header.Set("Content-Type", "application/json")
		}
	}
	if t.Body != "" && slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodTrace}, t.Method) {
		return fmt.Errorf(`a %s request takes no "body": add a "method" such as POST`, cmp.Or(t.Method, http.MethodGet))
	}
	return nil
}

// readSettings reads the heed object, strictly: a mistyped "retry" must not
// let a payment be sent twice.
func readSettings(t *tasks.Task, settings gjson.Result) error {
	if settings.Type != gjson.Null && !settings.IsObject() {
		return errors.New(`"heed" is not an object such as {"priority": 1}`)
	}
	for key, value := range settings.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		if err := readSetting(t, key.Str, value); err != nil {
			return fmt.Errorf("heed.%s: %w", excerpt(key.Str), err)
		}
	}
	return nil
}

func readSetting(t *tasks.Task, key string, value gjson.Result) (err error) {
	text := trim(value.String())
	switch {
	case value.Type == gjson.JSON:
		return errors.New("want a single value")
	case sameName(key, "idempotency_key"):
		t.IdempotencyKey = text
		if !httpguts.ValidHeaderFieldValue(text) {
			return errors.New("want one line of text")
		}
	case sameName(key, "priority"):
		t.Priority, err = strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("%s is not a whole number", excerpt(value.Raw))
		}
	case sameName(key, "location"):
		t.Location = text
	case sameName(key, "deadline"):
		t.Deadline, err = config.ParseDuration(text)
	case sameName(key, "retry"):
		retry, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%s is neither true nor false", excerpt(value.Raw))
		}
		t.NoRetry = !retry
	default:
		return errors.New("no such setting: want idempotency_key, priority, location, deadline or retry")
	}
	return err
}
