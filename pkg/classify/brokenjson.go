package classify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

// brokenJSON judges a 2xx body that claims to be JSON. What servers send under
// that name on purpose is let through: several values in a row, a guard against
// script inclusion, a JSONP call, NaN, and a gzipped file.
func brokenJSON(r *Response, body []byte) (Verdict, bool) {
	if r.Partial || validJSON(body) || bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		return Verdict{}, false
	}
	// A write may be acknowledged with nothing, or with a word.
	fetched := r.Status == http.StatusOK && (r.Method == "" || r.Method == http.MethodGet)
	if !fetched && (len(body) == 0 || !bytes.ContainsAny(body[:1], "{[<")) {
		return Verdict{}, false
	}
	if _, err := StandardJSON(body); err != nil {
		return verdict(Corrupt, CodeBrokenJSON, "the body is labelled JSON, but "+err.Error()), true
	}
	return Verdict{}, false
}

// StandardJSON returns a body that [Judge] accepts as JSON in a form that any
// parser reads. A guard against script inclusion or a JSONP call is removed,
// NaN and Infinity become null, and several values in a row become an array.
// A body that needs none of this is returned itself.
func StandardJSON(body []byte) ([]byte, error) {
	if validJSON(body) {
		return body, nil
	}
	body = unwrapJSON(bytes.TrimSpace(body))
	if bytes.Contains(body, []byte("NaN")) || bytes.Contains(body, []byte("Infinity")) {
		body = stringOrNonFinite.ReplaceAllFunc(body, func(match []byte) []byte {
			if match[0] == '"' {
				return match
			}
			return []byte("null")
		})
	}
	values, err := splitJSON(body)
	switch {
	case err != nil:
		return nil, err
	case len(values) == 1:
		return values[0], nil
	}
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]")), nil
}

// validJSON prefers gjson, which is several times faster but recurses without
// a limit, wherever the body cannot nest deeply enough for that to matter.
func validJSON(body []byte) bool {
	const safeDepth = 10_000
	if len(body) <= safeDepth || bytes.Count(body, []byte("{"))+bytes.Count(body, []byte("[")) <= safeDepth {
		return gjson.ValidBytes(body)
	}
	return json.Valid(body)
}

var (
	scriptGuard = regexp.MustCompile(`^(?:\)\]\}'?,?|for ?\(;;\);|while ?\(1\);|\{\} ?&&)`)
	jsonpCall   = regexp.MustCompile(`^(?:/\*\*/ ?)?[\w$.]+\(`)

	// Strings are matched too, so that the words are left alone inside them.
	stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)
)

func unwrapJSON(body []byte) []byte {
	if call := jsonpCall.Find(body); call != nil {
		if inner, ok := bytes.CutSuffix(bytes.TrimRight(body[len(call):], "; \t\r\n"), []byte(")")); ok {
			return inner
		}
	}
	return body[len(scriptGuard.Find(body)):]
}

// splitJSON returns the one or more values that body holds.
func splitJSON(body []byte) (values [][]byte, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	for {
		var value json.RawMessage
		switch err := decoder.Decode(&value); {
		case err == nil:
			values = append(values, value)
		case errors.Is(err, io.EOF) && len(values) > 0:
			return values, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it is empty")
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, fmt.Errorf("it breaks off after %d bytes", len(body))
		default:
			return nil, errors.New("it does not parse: " + excerpt(err.Error()))
		}
	}
}
