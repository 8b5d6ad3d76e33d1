package content

import (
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

// A conversion turns one value of a page into the type that a field asks for.
type conversion struct {
	value
	page *document
}

// to returns the value as the field asks for it. What is blank has no number or URL, and that is no error.
func (c conversion) to(f *config.Field) (value, error) {
	switch {
	case f.As == "":
		return c.value, nil
	case f.As == config.AsText:
		return value{found: true, text: c.text}, nil
	case strings.HasPrefix(c.raw, "["), strings.HasPrefix(c.raw, "{"):
		return value{}, errNotSingle
	case f.As == config.AsHTML:
		return textValue(c.innerHTML())
	case f.As == config.AsMarkdown:
		return textValue(c.markdown())
	case f.As == config.AsURL && c.element != nil:
		return c.url()
	case strings.TrimSpace(c.text) == "":
		return value{}, nil
	case f.As == config.AsURL:
		return textValue(c.page.absolute(c.text))
	}
	number, err := c.number(f.Decimal)
	return value{found: err == nil, text: number, raw: number}, err
}

func textValue(text string, err error) (value, error) {
	return value{found: err == nil, text: text}, err
}

func (c conversion) number(decimal string) (string, error) {
	// What JSON wrote as a number is one, and so is the same in quotes, such as "1e3".
	isNumber := strings.IndexByte("-0123456789", c.text[0]) >= 0 && json.Valid([]byte(c.text))
	switch {
	case isNumber && (c.raw == c.text || c.forPrograms && decimal == ""):
		return strings.TrimSpace(c.text), nil
	case c.element != nil && hasSplitDigits(c.element):
		return "", errSeveral
	}
	return readNumber(c.text, func() string {
		switch {
		case decimal != "":
			return decimal
		case c.forPrograms:
			return "."
		}
		return decimalMarkOf(c.language())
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
func (c conversion) language() string {
	if c.page.json() == "" {
		for n := range c.page.root().ChildNodes() {
			if name := attr(n, "lang", "xml:lang"); name != "" {
				return name
			}
		}
	}
	return c.page.Header.Get("Content-Language")
}

// url returns the first href or src at or under an element, or else its text if that could be a URL.
func (c conversion) url() (value, error) {
	for _, n := range slices.AppendSeq([]*html.Node{c.element}, c.element.Descendants()) {
		if ref := attr(n, "href", "src"); ref != "" {
			return textValue(c.page.absolute(ref))
		}
	}
	switch {
	case c.text == "":
		return value{}, nil
	case strings.Contains(c.text, " ") || !strings.ContainsAny(c.text, "/.?"):
		return value{}, errNoURL
	}
	return textValue(c.page.absolute(c.text))
}

// otherScheme matches a URL that is absolute, though it names no web page.
var otherScheme = regexp.MustCompile(`^(?i:mailto|tel|sms|ftps?|geo|magnet|urn|data):`)

// absolute returns a reference as a whole URL, with its fragment.
func (d *document) absolute(ref string) (string, error) {
	ref = strings.TrimSpace(ref)
	if strings.Contains(ref, ":") && otherScheme.MatchString(ref) {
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

// holdsMarkup reports whether any HTML in the value is in its text, as in a JSON string or a feed's description.
func (c conversion) holdsMarkup() bool {
	return c.element == nil || c.element.DataAtom == atom.Script || firstElement(c.element) == nil && c.page.tree().xml
}

// source returns the HTML that is in the value's text.
func (c conversion) source() string {
	if c.element != nil {
		return strings.TrimSpace(rawText(c.element))
	}
	return c.text
}

// tree returns the value's element, or the HTML in its text as a tree.
func (c conversion) tree() (*html.Node, error) {
	if !c.holdsMarkup() {
		return c.element, nil
	}
	source := c.source()
	return parseHTML(source, rootName(source), false)
}

func (c conversion) innerHTML() (string, error) {
	if c.holdsMarkup() {
		return c.source(), nil
	}
	var b strings.Builder
	for n := range c.element.ChildNodes() {
		if err := html.Render(&b, n); err != nil {
			return "", err
		}
	}
	return strings.TrimSpace(b.String()), nil
}
