package content

import (
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/pkg/classify"
)

// checkLocation blames the route for a page that does not name the last part
// of its task's location. It also reports whether the page names any place.
func checkLocation(l *config.Locator, d *document) (flaw *fault, named bool) {
	if l == nil || d.Task.Location == "" {
		return nil, false
	}
	want, got := path.Base(d.Task.Location), d.find(*l, record{})
	switch {
	case !got.found:
		return failure(classify.Route, CodeLocation, "expect.location: want %s, found no %s", quote(want), describe(*l)), false
	case !names(got.text, want):
		return failure(classify.Route, CodeLocation, "expect.location: want %s, found %s in %s", quote(want), quote(got.text), describe(*l)), true
	}
	return nil, true
}

// names reports whether a run of whole words in text spells place, whatever
// the case, accents and punctuation: "São Paulo, BR" names "sao-paulo" and
// "saopaulo", but "Sweden" does not name "de".
func names(text, place string) bool {
	want, have := strings.Join(words(place), ""), words(text)
	for start := range have {
		rest, ok := want, true
		for i := start; ok && i < len(have); i++ {
			rest, ok = strings.CutPrefix(rest, have[i])
			if ok && rest == "" {
				return true
			}
		}
	}
	return false
}

func words(text string) []string {
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
	return strings.FieldsFunc(plain, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
