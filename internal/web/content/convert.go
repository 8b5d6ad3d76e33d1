package content

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
)

var (
	errNotSingle = errors.New("it is a list or an object: add all, or point at a value inside it")
	errNoURL     = errors.New("it is not a URL")
)

// convert returns v as the field asks for it. What is blank has no number or URL, and that is no error.
func (d *document) convert(f *config.Field, v value) (value, error) {
	switch {
	case f.As == "":
		return v, nil
	case f.As == config.AsText:
		return value{found: true, text: v.text}, nil
	case strings.HasPrefix(v.raw, "["), strings.HasPrefix(v.raw, "{"):
		return value{}, errNotSingle
	case f.As == config.AsHTML:
		return textValue(d.innerHTML(v))
	case f.As == config.AsMarkdown:
		return textValue(d.markdown(v))
	case f.As == config.AsURL && v.element != nil:
		return d.urlOf(v)
	case strings.TrimSpace(v.text) == "":
		return value{}, nil
	case f.As == config.AsURL:
		return textValue(d.absolute(v.text))
	}
	number, err := d.number(v, f.Decimal)
	return value{found: err == nil, text: number, raw: number}, err
}

func textValue(text string, err error) (value, error) {
	return value{found: err == nil, text: text}, err
}

func (d *document) number(v value, decimal string) (string, error) {
	// What JSON wrote as a number is one, and so is the same in quotes, such as "1e3".
	isNumber := strings.IndexByte("-0123456789", v.text[0]) >= 0 && json.Valid([]byte(v.text))
	switch {
	case isNumber && (v.raw == v.text || v.forPrograms && decimal == ""):
		return strings.TrimSpace(v.text), nil
	case v.element != nil && hasSplitDigits(v.element):
		return "", errSeveral
	}
	return readNumber(v.text, func() string {
		switch {
		case decimal != "":
			return decimal
		case v.forPrograms:
			return "."
		}
		return decimalMarkOf(d.language())
	})
}

// hasSplitDigits finds a price such as 12<sup>99</sup> or 12<span class=cents>99</span>, whose text reads as 1299.
func hasSplitDigits(element *html.Node) bool {
	var before *html.Node
	for n := range element.Descendants() {
		if n.Type != html.TextNode {
			continue
		}
		endsInDigit := before != nil && before.Data != strings.TrimRightFunc(before.Data, unicode.IsDigit)
		startsWithDigit := n.Data != strings.TrimLeftFunc(n.Data, unicode.IsDigit)
		if endsInDigit && startsWithDigit && before.Parent != n.Parent {
			return true
		}
		before = n
	}
	return false
}

// language returns the language that the page says it is in, or "".
func (d *document) language() string {
	if d.json() == "" {
		for n := range d.root().ChildNodes() {
			lang, _ := attribute(n, "lang")
			xmlLang, _ := attribute(n, "xml:lang")
			if name := cmp.Or(lang, xmlLang); name != "" {
				return name
			}
		}
	}
	return d.Header.Get("Content-Language")
}

// urlOf returns the first href or src at or under an element, or else its text if that could be a URL.
func (d *document) urlOf(v value) (value, error) {
	for _, n := range slices.AppendSeq([]*html.Node{v.element}, v.element.Descendants()) {
		href, _ := attribute(n, "href")
		src, _ := attribute(n, "src")
		if ref := cmp.Or(href, src); ref != "" {
			return textValue(d.absolute(ref))
		}
	}
	switch {
	case v.text == "":
		return value{}, nil
	case strings.Contains(v.text, " ") || !strings.ContainsAny(v.text, "/.?"):
		return value{}, errNoURL
	}
	return textValue(d.absolute(v.text))
}

// otherScheme matches a URL that is absolute, though it names no web page.
var otherScheme = regexp.MustCompile(`^(?i:mailto|tel|sms|ftps?|geo|magnet|urn|data):`)

// absolute returns a reference as a whole URL, with its fragment.
func (d *document) absolute(ref string) (string, error) {
	ref = strings.TrimSpace(ref)
	if otherScheme.MatchString(ref) {
		return ref, nil
	}
	u, err := weburl.Resolve(d.publicBase(), d.encodeQuery(ref))
	if err != nil {
		return "", errNoURL
	}
	if _, fragment, _ := strings.Cut(ref, "#"); fragment != "" {
		return u.String() + "#" + strings.ReplaceAll(fragment, " ", "%20"), nil
	}
	return u.String(), nil
}

// publicBase is the page's base without the task's password, which must reach no record.
func (d *document) publicBase() *url.URL {
	return d.sharedBase.get(func() *url.URL {
		base := *d.URL
		if d.isHTML() {
			base = *d.base()
		}
		base.User = nil
		return &base
	})
}

// holdsMarkup reports whether any HTML in v is in its text, as in a JSON string or a feed's description.
func (d *document) holdsMarkup(v value) bool {
	if v.element == nil || v.element.DataAtom == atom.Script {
		return true
	}
	for n := range v.element.ChildNodes() {
		if n.Type == html.ElementNode {
			return false
		}
	}
	return d.tree().xml
}

// sourceOf returns the HTML that is in v's text.
func sourceOf(v value) string {
	if v.element != nil {
		return strings.TrimSpace(rawText(v.element))
	}
	return v.text
}

// elementOf returns v's element, or the HTML in its text as a tree.
func (d *document) elementOf(v value) (*html.Node, error) {
	if !d.holdsMarkup(v) {
		return v.element, nil
	}
	source := sourceOf(v)
	return parseHTML(source, rootName(source), false)
}

func (d *document) innerHTML(v value) (string, error) {
	if d.holdsMarkup(v) {
		return sourceOf(v), nil
	}
	var b strings.Builder
	for n := range v.element.ChildNodes() {
		if err := html.Render(&b, n); err != nil {
			return "", err
		}
	}
	return strings.TrimSpace(b.String()), nil
}
