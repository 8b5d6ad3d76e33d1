package classify

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// maxEnvelope is the size past which a body is data, whatever its shape.
const maxEnvelope = 64 << 10

// envelopeKeys are the members that APIs put around an error, in lower case
// without separators. An object with anything in another member is data: a log
// entry or a job's record, perhaps, but not a failed request.
var envelopeKeys = []string{
	"error", "errors", "errorcode", "errorid", "errorname", "errortype", "errormessage", "errordescription", "erroruri",
	"code", "status", "statuscode", "success", "ok", "type", "title", "reason",
	"message", "msg", "detail", "details", "description", "documentationurl", "docs", "help",
	"extensions", "meta", "warnings", "servedby", "jsonrpc", "parameters", "global",
	"requestid", "traceid", "correlationid", "timestamp", "path", "instance", "version", "apiversion",
	"retryafter", "retryafterms",
}

// Where an error keeps its codes, its message and its wait, as gjson paths.
var (
	codePaths = []string{
		"error.code", "error.status", "error.type", "error.errors.0.reason", "error",
		"errors.0.extensions.code", "errors.0.type", "errors.0.code", "errors.0.status",
		"error_name", "error_code", "errorCode", "code", "status", "statusCode", "reason", "__type",
	}
	messagePaths = []string{
		"error.message", "error.info", "errors.0.message", "errors.0.detail", "errors.0.title", "errors.0", "errors",
		"error_message", "errorMessage", "error_description", "message", "msg", "detail", "description", "error", "title",
	}
	waitPaths = []string{
		"retry_after", "retryAfter", "parameters.retry_after", "error.retry_after", "error.retryAfter",
		"errors.0.extensions.retryAfter", `error.details.#(retryDelay!="").retryDelay`,
	}
)

// judgeJSON looks in an object for an error, or for a wait beside good data.
func judgeJSON(r *Response, body []byte, l limits) (Verdict, bool) {
	success := r.Status/100 == 2
	if len(body) <= maxEnvelope && !r.Partial {
		doc := gjson.ParseBytes(body)
		if (!success || reportsError(doc)) && gjson.Valid(doc.Raw) {
			c := complaintIn(doc, clockOf(r))
			if success || c.message != "" || len(c.codes) > 0 {
				return c.judge(r, l)
			}
		}
	}
	if success {
		return backoff(body)
	}
	return Verdict{}, false
}

// reportsError reports whether an object is an error and holds no data.
func reportsError(doc gjson.Result) bool {
	failed, data := false, false
	doc.ForEach(func(key, value gjson.Result) bool {
		switch name := plainKey(key.Str); {
		case slices.Contains(envelopeKeys, name):
			failed = failed || signalsFailure(name, value, doc)
		case name == "id" && doc.Get("jsonrpc").Exists():
		case name == "data" && allNull(value):
		default:
			data = !empty(value)
		}
		return !data
	})
	if !data {
		return failed
	}
	// GraphQL may answer in part. That is delivered, unless a throttle cut it short.
	if !strings.Contains(doc.Raw, `"errors"`) || !doc.Get("data").IsObject() {
		return false
	}
	return throttleCode(texts(doc, "errors.0.extensions.code", "errors.0.type")...) != ""
}

var keySeparators = strings.NewReplacer("_", "", "-", "")

func plainKey(key string) string { return keySeparators.Replace(strings.ToLower(key)) }

// signalsFailure reports whether one member of an envelope says "this failed".
func signalsFailure(name string, value, doc gjson.Result) bool {
	switch name {
	case "error":
		if value.IsObject() {
			return value.Get("code").String() != "0" && (value.Get("code").Exists() || value.Get("message").Str != "")
		}
		return value.Type == gjson.True || value.Type == gjson.String && !meansFine(value.Str)
	case "errors":
		// Entries with an id of their own are records about errors.
		entry := value.Get("0")
		if value.Type == gjson.String {
			entry = value
		}
		return entry.Str != "" || entry.IsObject() && !entry.Get("id").Exists() &&
			len(texts(entry, "message", "detail", "title", "code")) > 0
	case "errorname":
		return value.Str != ""
	case "success", "ok":
		return value.Type == gjson.False && explained(doc)
	case "status", "statuscode", "code":
		if throttleCode(value.Str) != "" && value.Str != "429" {
			return true
		}
		named := strings.EqualFold(value.Str, "error") || strings.EqualFold(value.Str, "fail")
		return (named || 400 <= value.Int() && value.Int() < 600) && explained(doc)
	}
	return false
}

func meansFine(s string) bool {
	return slices.Contains([]string{"", "0", "ok", "none", "null", "false", "success", "no error"}, strings.ToLower(s))
}

// explained reports whether an object has a message, as a failure has and a
// plain "no" has not.
func explained(doc gjson.Result) bool {
	return len(texts(doc, "message", "msg", "error_message", "detail", "error_code")) > 0
}

// empty reports whether a value is null, "", [] or {}.
func empty(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.Trim(value.Raw[1:], " \t\r\n]}") == ""
	}
	return value.Type == gjson.Null || value.Type == gjson.String && value.Str == ""
}

// allNull reports whether a value is an object with no member but null ones,
// which is how GraphQL answers when every field has failed.
func allNull(value gjson.Result) bool {
	all := value.IsObject()
	value.ForEach(func(_, member gjson.Result) bool {
		all = all && member.Type == gjson.Null
		return all
	})
	return all
}

// texts returns the non-empty strings and the numbers at paths, in their order.
func texts(doc gjson.Result, paths ...string) []string {
	var found []string
	for _, path := range paths {
		if value := doc.Get(path); value.Str != "" || value.Type == gjson.Number {
			found = append(found, value.String())
		}
	}
	return found
}

func complaintIn(doc gjson.Result, c clock) complaint {
	return complaint{
		codes:   texts(doc, codePaths...),
		message: cmp.Or(texts(doc, messagePaths...)...),
		wait: max(
			c.longest(texts(doc, waitPaths...), time.Second),
			c.longest(texts(doc, "retry_after_ms", "retryAfterMs"), time.Millisecond),
			refillTime(doc.Get("extensions.cost")),
		),
	}
}

// refillTime returns how long Shopify's bucket needs before it holds the cost
// of the query that it turned down.
func refillTime(cost gjson.Result) time.Duration {
	missing := cost.Get("requestedQueryCost").Float() - cost.Get("throttleStatus.currentlyAvailable").Float()
	if seconds := missing / cost.Get("throttleStatus.restoreRate").Float(); missing > 0 && seconds < 3600 {
		return scale(seconds, time.Second)
	}
	return 0
}

// backoff finds Stack Exchange's request for a wait after good data. It counts
// only beside that API's other members, since any document may hold the word.
func backoff(body []byte) (Verdict, bool) {
	if !bytes.Contains(body, []byte(`backoff"`)) {
		return Verdict{}, false
	}
	doc := gjson.ParseBytes(body)
	seconds := doc.Get("backoff")
	if seconds.Num <= 0 || !doc.Get("quota_remaining").Exists() && !doc.Get("items").IsArray() || !validJSON(body) {
		return Verdict{}, false
	}
	v := verdict(OK, CodeBackoff, "the page is good, but it has a backoff field")
	v.Wait = scale(seconds.Num, time.Second)
	return v, true
}
