package classify

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"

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
	problem := jsonProblem(nonFinite.ReplaceAll(unwrapJSON(body), []byte("${1}0")))
	if problem == "" {
		return Verdict{}, false
	}
	return verdict(Corrupt, CodeBrokenJSON, "the body is labelled JSON, but "+problem), true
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
	nonFinite   = regexp.MustCompile(`([:,\[]\s*)(?:NaN|-?Infinity)`)
)

func unwrapJSON(body []byte) []byte {
	if call := jsonpCall.Find(body); call != nil {
		if inner, ok := bytes.CutSuffix(bytes.TrimRight(body[len(call):], "; \t\r\n"), []byte(")")); ok {
			return inner
		}
	}
	return body[len(scriptGuard.Find(body)):]
}

// jsonProblem says what keeps body from being one or more JSON values, or "".
func jsonProblem(body []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(body))
	var value json.RawMessage
	for values := 0; ; values++ {
		switch err := decoder.Decode(&value); {
		case err == nil:
		case errors.Is(err, io.EOF) && values > 0:
			return ""
		case errors.Is(err, io.EOF):
			return "it is empty"
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Sprintf("it breaks off after %d bytes", len(body))
		default:
			return "it does not parse: " + excerpt(err.Error())
		}
	}
}
