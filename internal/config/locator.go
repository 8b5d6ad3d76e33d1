package config

import (
	"regexp"

	"github.com/andybalholm/cascadia"
)

// Selector is a compiled CSS selector.
type Selector struct {
	cascadia.Matcher
	// Text is the selector as it was written.
	Text string
}

// String returns the selector as it was written.
func (s *Selector) String() string { return s.Text }

// Locator points at a value in a response. It starts from at most one of CSS,
// XPath, JSONLD, Main and Header, or else from the body. JSON and Regex then
// read on inside that.
type Locator struct {
	CSS *Selector
	// XPath is known to compile. It is kept as text, since a compiled one cannot be shared.
	XPath string
	// Attr, with CSS or XPath, takes that attribute of the element in place of its text.
	Attr string
	// JSONLD is the @type of an object in the page's JSON-LD.
	JSONLD string
	// Main is the page's article.
	Main bool
	// Header is a canonical header name.
	Header string

	// JSON is a path in gjson syntax.
	JSON string
	// Regex takes its first group, or else its whole match.
	Regex *regexp.Regexp
}

// InMarkup reports whether the locator starts from the page's elements.
func (l Locator) InMarkup() bool { return l.CSS != nil || l.XPath != "" || l.JSONLD != "" || l.Main }

// Field is one value to extract from each record, or else from the page. It has
// at most one of As, Fields, and Key with Value.
type Field struct {
	Name string
	// Locator is zero only for Fields that are grouped under a name.
	Locator
	// All makes a list of every match.
	All bool
	// Required makes a page without the value fail.
	Required bool

	As Conversion
	// Decimal is "." or ",", for a number that could be read either way, or "".
	Decimal string
	// Fields make an object of each match.
	Fields []Field
	// Key and Value make one object, with a member for each match.
	Key, Value *Field
}

// Conversion says what a value is turned into. The zero Conversion leaves it as it was found.
type Conversion string

// The conversions.
const (
	AsText     Conversion = "text"
	AsNumber   Conversion = "number"
	AsURL      Conversion = "url"
	AsHTML     Conversion = "html"
	AsMarkdown Conversion = "markdown"
)
