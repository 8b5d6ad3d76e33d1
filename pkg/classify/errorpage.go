package classify

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// notFoundPhrases are whole titles and headings of "no such page" pages, as
// words gives them, and less any fillers.
var notFoundPhrases = []string{
	"not found", "page not found", "file not found", "product not found", "article not found", "nothing found",
	"page does not exist", "page doesn t exist", "page cannot be found", "page can t be found",
	"page could not be found", "page was not found", "page no longer exists",
	"we can t find page", "we couldn t find page", "we could not find page",
	"seite nicht gefunden", "seite wurde nicht gefunden", // German
	"page introuvable", "page non trouvée", // French
	"página no encontrada", "página não encontrada", "pagina non trovata", // Spanish, Portuguese, Italian
	"pagina niet gevonden", "sidan hittades inte", "nie znaleziono strony", // Dutch, Swedish, Polish
	"sayfa bulunamadı", "страница не найдена", // Turkish, Russian
	"ページが見つかりません", "ページが見つかりませんでした", "페이지를 찾을 수 없습니다", // Japanese, Korean
	"页面未找到", "页面不存在", "找不到页面", "找不到網頁", // Chinese
}

// fillers are the words that sites put around those phrases.
var fillers = []string{"404", "error", "fehler", "erreur", "ошибка", "http", "oops", "whoops", "sorry", "the", "this", "that", "requested"}

// stockErrors are the names of errors that need no number beside them.
var stockErrors = map[string]int{
	"too many requests":               http.StatusTooManyRequests,
	"rate limit exceeded":             http.StatusTooManyRequests,
	"access denied":                   http.StatusForbidden,
	"internal server error":           http.StatusInternalServerError,
	"bad gateway":                     http.StatusBadGateway,
	"service unavailable":             http.StatusServiceUnavailable,
	"service temporarily unavailable": http.StatusServiceUnavailable,
	"gateway timeout":                 http.StatusGatewayTimeout,
	"gateway time out":                http.StatusGatewayTimeout,
}

// How strongly one sign says that a page is missing.
const (
	hint      = 1 // "404" alone, which is also a car, a room and an item's number
	statement = 2
)

// notFound weighs the signs of a soft 404. One statement is enough on a page
// that says next to nothing else; a small page needs a second sign; and a page
// with prose of its own is about missing pages, not one of them.
func (p *page) notFound(r *Response) bool {
	if p.prose > smallPage || r.Asked != nil && notFoundPath(r.Asked) {
		return false
	}
	title, heading, address := titleEvidence(p.title), evidence(p.heading), 0
	if redirected(r) && notFoundPath(r.URL) {
		address = statement
	}
	if max(title, heading, address) < statement {
		return false
	}
	// One sign from a page that was not read to its end is too little.
	return title+heading+address > statement || p.prose <= tinyPage && (title > 0 || p.text < realPage)
}

func soft404(r *Response, p *page) Verdict {
	says := p.label()
	if titleEvidence(p.title) < evidence(p.heading) {
		says = p.heading
	}
	reason := statusLine(r.Status) + ", but the page says that it was not found"
	if says != "" {
		reason += ": " + excerpt(says)
	}
	return verdict(Invalid, CodeSoft404, reason)
}

// titleSeparators part a page's own title from its site's name.
var titleSeparators = strings.NewReplacer(" - ", "|", "–", "|", "—", "|", "·", "|", "•", "|", "»", "|", "::", "|", "｜", "|")

func titleEvidence(title string) int {
	strongest := 0
	for part := range strings.SplitSeq(titleSeparators.Replace(title), "|") {
		strongest = max(strongest, evidence(part))
	}
	return strongest
}

// evidence weighs a text that must say "not found" and nothing more.
func evidence(text string) int {
	all := words(text)
	numbered, count := slices.Contains(all, "404"), len(all)
	phrase := strings.Join(slices.DeleteFunc(all, func(w string) bool { return slices.Contains(fillers, w) }), " ")
	switch {
	case slices.Contains(notFoundPhrases, phrase), numbered && phrase == "" && count > 1:
		return statement
	case numbered && phrase == "":
		return hint
	}
	return 0
}

// notFoundPath reports whether a URL is a site's own page for missing pages.
func notFoundPath(u *url.URL) bool {
	path, _, _ := strings.Cut(u.Path, ".")
	switch strings.Join(words(path), "") {
	case "404", "error404", "errors404", "notfound", "pagenotfound", "errornotfound":
		return true
	}
	return false
}

// errorPage judges a 2xx that says next to nothing but label, if that is the
// name of an HTTP error: what a proxy or a framework leaves when it loses the status.
func errorPage(r *Response, label string, l limits) (Verdict, bool) {
	status, ok := namedStatus(label)
	switch {
	case !ok:
		return Verdict{}, false
	case status == http.StatusNotFound:
		return soft404(r, &page{title: label}), r.Asked == nil || !notFoundPath(r.Asked)
	case statusClass(status) == Refused && !l.retryAfterSent && !l.spent:
		return verdict(Refused, CodeErrorBody, statusLine(r.Status)+", but the body is a refusal: "+excerpt(label)), true
	}
	return complaint{codes: []string{strconv.Itoa(status)}, message: label}.judge(r, l)
}

// namedStatus reads "502 Bad Gateway", "Error 403: Forbidden" and the like.
func namedStatus(label string) (status int, ok bool) {
	if len(label) > 64 {
		return 0, false
	}
	var name []string
	for _, word := range words(label) {
		if n, err := strconv.Atoi(word); err == nil && status == 0 && 400 <= n && n < 600 {
			status = n
		} else if len(name) > 0 || word != "error" && word != "http" {
			name = append(name, word)
		}
	}
	phrase := strings.Join(name, " ")
	if stock, ok := stockErrors[phrase]; ok {
		return stock, true
	}
	return status, phrase != "" && strings.EqualFold(phrase, http.StatusText(status))
}

// words returns the runs of letters and digits in s, in lower case.
func words(s string) []string { return strings.FieldsFunc(strings.ToLower(s), notAlphanumeric) }

func notAlphanumeric(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }
