package content

import (
	"slices"
	"strings"
)

// nextInLinkHeader returns the target of the first link whose relation is
// "next" in a Link header (RFC 8288), or "". Commas and semicolons may stand
// inside a target or a quoted parameter.
func nextInLinkHeader(header string) string {
	for {
		_, rest, opened := strings.Cut(header, "<")
		target, rest, closed := strings.Cut(rest, ">")
		if !opened || !closed {
			return ""
		}
		var params []string
		params, header = cutParams(rest)
		if slices.Contains(relations(params), "next") {
			return strings.TrimSpace(target)
		}
	}
}

// cutParams splits off one link's parameters, without their quotes, and
// returns the rest of the header.
func cutParams(text string) (params []string, rest string) {
	var param []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\' && i+1 < len(text):
			i++
			param = append(param, text[i])
		case !quoted && c == ';':
			params, param = append(params, string(param)), param[:0]
		case !quoted && (c == ',' || c == '<'):
			return append(params, string(param)), text[i:]
		default:
			param = append(param, c)
		}
	}
	return append(params, string(param)), ""
}

// relations returns the words of the first rel parameter, in lower case.
func relations(params []string) []string {
	for _, param := range params {
		if name, text, _ := strings.Cut(strings.ToLower(param), "="); strings.TrimSpace(name) == "rel" {
			return strings.Fields(strings.ReplaceAll(text, "'", " "))
		}
	}
	return nil
}
