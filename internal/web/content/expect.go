package content

import (
	"strings"

	"github.com/andybalholm/cascadia"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
)

// checkPage returns the first way in which a page breaks its contract, leaving
// the records aside. A page from the wrong place may well break other checks
// too, so that is looked for first; a page that names no place at all is more
// likely to be the wrong page, so that is looked for last.
func checkPage(e *config.Expect, d *document) *fault {
	if e == nil {
		return nil
	}
	misplaced, named := checkLocation(e.Location, d)
	if misplaced != nil && named {
		return misplaced
	}
	for _, check := range []func(*config.Expect, *document) *fault{checkHead, checkSize, checkText, checkValues} {
		if flaw := check(e, d); flaw != nil {
			return flaw
		}
	}
	return misplaced
}

// checkHead applies the checks that need no body.
func checkHead(e *config.Expect, d *document) *fault {
	switch {
	case e == nil:
	case e.ContentType != "" && e.ContentType != d.mediaType():
		return breach(CodeContentType, "expect.content_type: want %s, found %s", e.ContentType, quote(d.mediaType()))
	case e.FinalURL != nil && !e.FinalURL.MatchString(d.URL.String()):
		return breach(CodeFinalURL, "expect.final_url: want a match for `%s`, found %s", e.FinalURL, quote(weburl.Redact(d.URL.String())))
	}
	return nil
}

func checkSize(e *config.Expect, d *document) *fault {
	// The start of a large body is enough to pass a minimum.
	if e.Size.Max == 0 && int64(len(d.Body)) >= e.Size.Min {
		return nil
	}
	switch size := int64(len(d.bytes())); {
	case size < e.Size.Min:
		return breach(CodeSize, "expect.size: want at least %d bytes, found %d", e.Size.Min, size)
	case e.Size.Max > 0 && size > e.Size.Max:
		return breach(CodeSize, "expect.size: want at most %d bytes, found %d", e.Size.Max, size)
	}
	return nil
}

func checkText(e *config.Expect, d *document) *fault {
	for _, text := range e.Contains {
		if !d.contains(text) {
			return breach(CodeMissingText, "expect.contains: %s is not in the page; found %s", quote(text), d.summary())
		}
	}
	for _, text := range e.NotContains {
		if d.contains(text) {
			return breach(CodeForbiddenText, "expect.not_contains: found %s in the page", quote(text))
		}
	}
	return nil
}

func checkValues(e *config.Expect, d *document) *fault {
	for _, selector := range e.CSS {
		if cascadia.Query(d.root(), selector) == nil {
			return breach(CodeMissingValue, "expect.css: nothing matches %s; found %s", quote(selector.Text), d.summary())
		}
	}
	for _, expression := range e.XPath {
		if v := d.find(config.Locator{XPath: expression}, record{}); !v.found || v.raw == "false" || v.raw == "0" {
			return breach(CodeMissingValue, "expect.xpath: nothing matches %s; found %s", quote(expression), d.summary())
		}
	}
	for _, kind := range e.JSONLD {
		if l := (config.Locator{JSONLD: kind}); !d.find(l, record{}).found {
			return breach(CodeMissingValue, "expect.jsonld: %s", d.whyNot(l, record{}))
		}
	}
	for _, path := range e.JSON {
		if !lookup(d.json(), path).Exists() {
			return breach(CodeMissingValue, "expect.json: nothing at %s; found %s", quote(path), d.summary())
		}
	}
	return nil
}

// contains reports whether text is in the body as written or, for HTML, as a
// reader sees it, so that "Fish & Chips" is found in "Fish &amp; <b>Chips</b>".
func (d *document) contains(text string) bool {
	return strings.Contains(d.text(), text) || d.isHTML() && strings.Contains(d.visibleText(), text)
}
