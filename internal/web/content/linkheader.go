package content

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
)

// linkInHeader returns the target of the first link from page with
// a relation, such as "next", in a Link header (RFC 8288), or "". Commas and semicolons
// may stand inside a target or a quoted parameter.
func linkInHeader(header, relation string, page *url.URL) string {
	for {
		_, rest, opened := strings.Cut(header, "<")
		target, rest, closed := strings.Cut(rest, ">")
		if !opened || !closed {
			return ""
		}
		var params []string
		params, header = cutParams(rest)
		relations := strings.Fields(strings.ToLower(strings.ReplaceAll(firstParam(params, "rel"), "'", " ")))
		if slices.Contains(relations, relation) && anchoredAt(page, firstParam(params, "anchor")) {
			return strings.TrimSpace(target)
		}
	}
}

var (
	nextRelation = regexp.MustCompile(`(?i)rel\s*=\s*["']?next(["';,\s]|$)`)
	wholeLink    = regexp.MustCompile(`<[^<>]+>("[^"]*"|[^<,"])*`)
)

// hasBrokenNext reports whether a Link header has rel=next outside every well-formed link.
func hasBrokenNext(header string) bool {
	return nextRelation.MatchString(wholeLink.ReplaceAllString(header, ""))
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

// firstParam returns the value of the first parameter with a name, or "".
func firstParam(params []string, name string) string {
	for _, param := range params {
		if key, text, _ := strings.Cut(param, "="); strings.EqualFold(strings.TrimSpace(key), name) {
			return text
		}
	}
	return ""
}

// anchoredAt reports whether a link with this anchor, or none, leads from page.
func anchoredAt(page *url.URL, anchor string) bool {
	if anchor == "" {
		return true
	}
	from, err := weburl.Resolve(page, anchor)
	return err == nil && spell(from) == spell(page)
}
