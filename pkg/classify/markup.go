package classify

import (
	"bytes"
	"strings"
)

// A tag is a start or end tag. Its slices point into the page.
type tag struct {
	kind    kind
	closing bool
	attrs   []byte
	content []byte // of an opaque element, such as a script
}

// A kind is an element, or a group of them, that the checks tell apart.
type kind uint8

const (
	otherTag kind = iota
	titleTag
	h1Tag
	h2Tag
	inputTag
	scriptTag
	frameTag
	imageTag
	linkTag
	metaTag
	svgTag
	inertTag     // its content is neither shown nor run
	furnitureTag // its text belongs to the site, not to the page
)

func kindOf(name []byte) kind {
	var lower [len("textarea")]byte
	if len(name) > len(lower) {
		return otherTag
	}
	for i, c := range name {
		lower[i] = c | 0x20
	}
	switch string(lower[:len(name)]) {
	case "title":
		return titleTag
	case "h1":
		return h1Tag
	case "h2":
		return h2Tag
	case "input":
		return inputTag
	case "script":
		return scriptTag
	case "iframe":
		return frameTag
	case "img":
		return imageTag
	case "link":
		return linkTag
	case "meta":
		return metaTag
	case "svg":
		return svgTag
	case "style", "textarea", "template", "xmp":
		return inertTag
	case "a", "nav", "header", "footer", "aside", "select":
		return furnitureTag
	}
	return otherTag
}

// A scanner walks a page's tags without building or copying anything, which is
// what lets every page be checked. It knows as much HTML as it takes to tell
// an element from text about one: comments, quoted attributes, and elements
// whose content is not markup.
type scanner struct{ rest []byte }

// next reads the next tag into t, and returns the text before it. A comment or
// the like, and the end of the page, read as an empty tag.
func (s *scanner) next(t *tag) (text []byte) {
	*t = tag{}
	i := bytes.IndexByte(s.rest, '<')
	if i < 0 || i+1 == len(s.rest) {
		text, s.rest = s.rest, nil
		return text
	}
	text, rest := s.rest[:i], s.rest[i+1:]
	t.closing = rest[0] == '/'
	if t.closing {
		rest = rest[1:]
	}
	switch {
	case len(rest) > 0 && letter(rest[0]):
		n := 1
		for n < len(rest) && rest[n] > ' ' && rest[n] != '>' && rest[n] != '/' {
			n++
		}
		t.kind = kindOf(rest[:n])
		t.attrs, s.rest = cutTag(rest[n:])
		if !t.closing && t.opaque() {
			t.content, s.rest = cutContent(s.rest, rest[:n])
		}
	case bytes.HasPrefix(rest, []byte("!--")):
		_, s.rest, _ = bytes.Cut(rest[1:], []byte("-->"))
	case len(rest) == 0 || rest[0] == '!' || rest[0] == '?':
		_, s.rest, _ = bytes.Cut(rest, []byte(">"))
	default:
		s.rest = rest
	}
	return text
}

// opaque reports whether the element's content is neither markup nor text that
// a reader sees as the page's own.
func (t *tag) opaque() bool {
	if t.kind == svgTag {
		return !bytes.HasSuffix(t.attrs, []byte("/"))
	}
	return t.kind == scriptTag || t.kind == titleTag || t.kind == inertTag
}

// attr returns the value of the attribute with a name, or nil.
func (t *tag) attr(name string) []byte {
	for rest := t.attrs; len(rest) > 0; {
		n := 0
		for n < len(rest) && rest[n] > ' ' && rest[n] != '=' {
			n++
		}
		key, value := rest[:n], []byte(nil)
		rest = skipSpace(rest[n:])
		if len(rest) > 0 && rest[0] == '=' {
			value, rest = cutValue(skipSpace(rest[1:]))
		}
		if equalFold(key, name) {
			return value
		}
	}
	return nil
}

// cutTag cuts b around the > that ends a tag.
func cutTag(b []byte) (attrs, rest []byte) {
	for i := 0; i < len(b); i++ {
		switch b[i] {
		case '>':
			return b[:i], b[i+1:]
		case '=':
			_, after := cutValue(skipSpace(b[i+1:]))
			i = len(b) - len(after) - 1
		}
	}
	return b, nil
}

// cutValue cuts an attribute's value, quoted or not, from the start of b.
func cutValue(b []byte) (value, rest []byte) {
	if len(b) > 0 && (b[0] == '"' || b[0] == '\'') {
		value, rest, _ = bytes.Cut(b[1:], b[:1])
		return value, rest
	}
	n := 0
	for n < len(b) && b[n] > ' ' && b[n] != '>' {
		n++
	}
	return b[:n], b[n:]
}

// cutContent cuts b before the end tag of the named element.
func cutContent(b, name []byte) (content, rest []byte) {
	for from := 0; ; {
		i := bytes.Index(b[from:], []byte("</"))
		if i < 0 {
			return b, nil
		}
		from += i + 2
		if bytes.EqualFold(b[from:min(from+len(name), len(b))], name) {
			return b[:from-2], b[from-2:]
		}
	}
}

// mentionsInCode reports whether a script has name outside its strings and
// comments, where it would be only talk about the name.
func mentionsInCode(script []byte, name string) bool {
	if !bytes.Contains(script, []byte(name)) {
		return false
	}
	for s := string(script); s != ""; {
		switch {
		case strings.HasPrefix(s, name):
			return true
		case strings.HasPrefix(s, "//"):
			_, s, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*"):
			_, s, _ = strings.Cut(s, "*/")
		case s[0] == '"' || s[0] == '\'' || s[0] == '`':
			end := 1
			for ; end < len(s) && s[end] != s[0]; end++ {
				if s[end] == '\\' {
					end++
				}
			}
			s = s[min(end+1, len(s)):]
		default:
			s = s[1:]
		}
	}
	return false
}

func skipSpace(b []byte) []byte {
	for len(b) > 0 && b[0] <= ' ' {
		b = b[1:]
	}
	return b
}

func letter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// equalFold compares b with an ASCII name, ignoring case. The lengths rule out Unicode's other cases of k and s.
func equalFold(b []byte, name string) bool {
	return len(b) == len(name) && bytes.EqualFold(b, []byte(name))
}
