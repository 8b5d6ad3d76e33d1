package content

import (
	"encoding/json"
	"net/http"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"

	"github.com/heed/heed/pkg/classify"
)

// A document is a page with the forms that its body takes: bytes, UTF-8 text,
// an HTML tree, JSON. Each is made when first asked for, and then kept.
type document struct {
	Page

	whole   lazy[[]byte]
	decoded lazy[string]
	tree    lazy[*html.Node]
	visible lazy[string]
	isJSON  lazy[bool]

	// charset is what the text was decoded from; nil for UTF-8.
	charset encoding.Encoding

	// unreadable is set once a form could not be made. The form then reads as
	// empty, and this fault replaces whatever the rules made of that.
	unreadable *fault
}

// lazy is a value that is made at most once.
type lazy[T any] struct {
	value T
	made  bool
}

func (l *lazy[T]) get(build func() T) T {
	if !l.made {
		l.value, l.made = build(), true
	}
	return l.value
}

func (d *document) bytes() []byte {
	return d.whole.get(func() []byte {
		if !d.Partial || d.Full == nil {
			return d.Body
		}
		body, err := d.Full()
		if err != nil {
			d.unreadable = &fault{classify.Transport, classify.ScopeWorker, classify.CodeResources, "reading the body back: " + err.Error()}
			return nil
		}
		return body
	})
}

// damage returns what the built-in checks, which saw only the start of a large
// body, find broken in the whole of it, if a rule has had it loaded.
func (d *document) damage() *fault {
	if !d.Partial || d.Full == nil || !d.whole.made {
		return nil
	}
	r := d.Response
	r.Body, r.Partial = d.bytes(), false
	if v := classify.Judge(r); v.Class == classify.Corrupt {
		return &fault{v.Class, v.Scope, v.Code, v.Reason}
	}
	return nil
}

func (d *document) text() string {
	return d.decoded.get(func() (text string) {
		text, d.charset = decode(d.bytes(), d.Header.Get("Content-Type"))
		return text
	})
}

// root returns the body as an HTML tree, whatever its content type says. It is
// parsed as by a browser without scripts, so noscript holds elements.
func (d *document) root() *html.Node {
	return d.tree.get(func() *html.Node {
		root, err := html.ParseWithOptions(strings.NewReader(d.text()), html.ParseOptionEnableScripting(false))
		if err != nil {
			d.unreadable = failure(classify.Invalid, CodeUnparsable, "the page cannot be parsed: %v", err)
			return &html.Node{Type: html.DocumentNode}
		}
		return root
	})
}

func (d *document) visibleText() string {
	return d.visible.get(func() string { return textOf(d.root()) })
}

// json returns the body if it is valid JSON, whatever its content type says,
// and otherwise "". The standard validator also bounds the nesting.
func (d *document) json() string {
	if d.isJSON.get(func() bool { return json.Valid([]byte(d.text())) }) {
		return d.text()
	}
	return ""
}

// mediaType returns the declared type in lower case, without parameters.
func (d *document) mediaType() string {
	declared := d.Header.Get("Content-Type")
	if end := strings.IndexAny(declared, ";,"); end >= 0 {
		declared = declared[:end]
	}
	return strings.ToLower(strings.TrimSpace(declared))
}

// isHTML reports whether the body is declared as HTML or, declared as nothing
// in particular, starts like it.
func (d *document) isHTML() bool {
	switch d.mediaType() {
	case "text/html", "application/xhtml+xml":
		return true
	case "", "text/plain", "application/octet-stream":
		return strings.HasPrefix(http.DetectContentType(d.Body), "text/html")
	}
	return false
}
