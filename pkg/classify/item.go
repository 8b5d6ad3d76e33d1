package classify

import (
	"strings"
	"time"
)

// maxItems bounds the work that one header can cause.
const maxItems = 32

// An item is one member of a list such as `"a";q=100;w=60, "b";q=5`. It is read
// more generously than a structured field (RFC 9651), whose parsers must reject
// a whole header for one slip.
type item struct {
	value string // before the first semicolon, unquoted
	text  string // the whole member
}

func parseItems(values []string) []item {
	var items []item
	for _, rest := range values {
		for rest != "" && len(items) < maxItems {
			var text string
			text, rest = cutUnquoted(rest, ',')
			if value, _ := cutUnquoted(text, ';'); unquote(value) != "" {
				items = append(items, item{value: unquote(value), text: text})
			}
		}
	}
	return items
}

// param returns the value of name=value in the item, or "".
func (it item) param(name string) string {
	for rest := it.text; rest != ""; {
		var pair string
		pair, rest = cutUnquoted(rest, ';')
		if key, value, ok := strings.Cut(pair, "="); ok && strings.EqualFold(strings.TrimSpace(key), name) {
			return unquote(value)
		}
	}
	return ""
}

// hit reads the item as one cache's Cache-Status (RFC 9211). Whatever it forwarded, stale or not, is no hit.
func (it item) hit() bool {
	for rest := it.text; rest != ""; {
		var param string
		param, rest = cutUnquoted(rest, ';')
		if param = strings.ToLower(strings.TrimSpace(param)); param == "hit" || param == "hit=?1" {
			return true
		}
	}
	return false
}

// policy reads the item as a quota policy: `100;w=60` or `"a";q=100;w=60`.
func (it item) policy(c clock) allowance {
	limit, ok := count(it.param("q"))
	if !ok {
		limit, _ = count(it.value)
	}
	window, ok := c.wait(it.param("w"), time.Second)
	if !ok {
		window, _ = c.wait(it.param("window"), time.Second)
	}
	unit := it.param("qu")
	return allowance{
		Quota:   Quota{Limit: max(limit, 0), Window: window},
		foreign: unit != "" && !strings.HasPrefix(unit, "request"),
	}
}

// cutUnquoted cuts s around the first separator outside double quotes.
func cutUnquoted(s string, separator byte) (before, after string) {
	quoted := false
	for i := range len(s) {
		switch {
		case s[i] == '"':
			quoted = !quoted
		case s[i] == separator && !quoted:
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

func unquote(s string) string { return strings.Trim(s, " \t\"") }
