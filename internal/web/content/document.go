package content

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
)

// A document is a page with the forms that its body takes: bytes, UTF-8 text,
// a tree of elements, JSON. Each is made when first asked for, and then kept.
type document struct {
	Page
	policy *config.Policy

	whole   lazy[[]byte]
	decoded lazy[string]
	markup  lazy[tree]
	visible lazy[string]
	data    lazy[string]
	main    lazy[article]
	// sharedBase is what the URLs in records are relative to.
	sharedBase lazy[*url.URL]
	// embedded has texts from inside the page, each as JSON or "".
	embedded map[string]string

	// charset is what the text was decoded from; nil for UTF-8.
	charset encoding.Encoding

	// unreadable is set once a form could not be made. The form then reads as
	// empty, and this fault replaces whatever the rules made of that.
	unreadable *fault

	// coverage gathers what the rules tried and passed over, as they go.
	coverage journal.Coverage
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
		text, d.charset = decode(d.unpacked(), d.Header.Get("Content-Type"), d.policy.Charset)
		return text
	})
}

// unpacked returns the body, or what it holds if it is a gzipped file that is served as JSON or XML.
func (d *document) unpacked() []byte {
	body, kind := d.bytes(), d.mediaType()
	if !bytes.HasPrefix(body, []byte("\x1f\x8b")) || !strings.HasSuffix(kind, "json") && !isXMLType(kind) {
		return body
	}
	limit := cmp.Or(d.policy.MaxBody, int64(len(body)))
	file, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(file, limit+1))
	}
	switch {
	case err != nil:
		d.unreadable = failure(classify.Invalid, CodeUnparsable, "the gzipped body cannot be unpacked: %v", err)
	case int64(len(body)) > limit:
		d.unreadable = failure(classify.Invalid, CodeSize, "the gzipped body holds more than max_body, %d bytes", limit)
	default:
		return body
	}
	return nil
}

// tree returns the body as XML if it is that, and otherwise as HTML.
func (d *document) tree() tree {
	return d.markup.get(func() tree {
		t, err := parseMarkup(d.text(), d.mediaType(), d.policy.InBrowser())
		if err != nil {
			d.unreadable = failure(classify.Invalid, CodeUnparsable, "the page cannot be parsed: %v", err)
			return tree{root: emptyTree()}
		}
		return t
	})
}

func (d *document) root() *html.Node { return d.tree().root }

func (d *document) visibleText() string {
	return d.visible.get(func() string { return textOf(d.root()) })
}

// json returns the body if it is JSON, whatever its content type says, and otherwise "".
func (d *document) json() string {
	return d.data.get(func() string { return readJSON(d.text()) })
}
