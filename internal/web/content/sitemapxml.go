package content

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/heed/heed/internal/record/journal"
)

// maxLastmod is room for any date, with its white space.
const maxLastmod = 128

// A dialect is one XML form of a sitemap: each entry element has a child that holds its URL.
type dialect struct {
	entry, url  string
	index, feed bool
}

// dialects are keyed by their root element.
var dialects = map[string]dialect{
	"urlset":       {entry: "url", url: "loc"},
	"sitemapindex": {entry: "sitemap", url: "loc", index: true},
	"rss":          {entry: "item", url: "link", feed: true},
	"feed":         {entry: "entry", url: "link", feed: true},
}

var (
	declaredCharset = regexp.MustCompile(`<\?xml[^>]*encoding=["']([\w.:-]+)`)
	// xmlEscape needs its semicolon, so that the &copy of a query stays as written.
	xmlEscape = regexp.MustCompile(`&(amp|lt|gt|quot|apos|#\d+|#[xX][[:xdigit:]]+);`)

	cdataMarks = strings.NewReplacer("<![CDATA[", "", "]]>", "")

	errUnclosed = errors.New("it breaks off before its closing tag")
)

// An xmlSitemap is being read. It uses the HTML tokenizer, because an XML parser must stop at the
// first stray byte or bare "<" in a product's name, and search engines read on. It holds one token
// at a time and no stack of elements.
type xmlSitemap struct {
	sitemap
	tokens *html.Tokenizer

	form   dialect
	root   string // with the prefix that entry and url have too
	closed bool   // the root has ended; another may follow, as when files are joined

	// Of the entry that is open:
	inEntry   bool
	inLastmod bool
	depth     int // of elements open inside it
	ref       string
	lastmod   string
	direct    bool // ref is of the entry's own child, and not of an extension with the same name
}

func readXMLSitemap(text *bufio.Reader, trail journal.Trail) (sitemap, error) {
	s := &xmlSitemap{tokens: html.NewTokenizer(decodeXML(text))}
	s.lastmods = map[string]string{}
	s.tokens.AllowCDATA(true)
	s.tokens.SetMaxBuf(maxSitemapItem)
	err := s.findRoot(trail)
	if err == nil {
		err = s.readEntries()
	}
	return s.sitemap, err
}

// decodeXML applies the charset that the declaration names. Text in which that can be read is no longer UTF-16.
func decodeXML(text *bufio.Reader) io.Reader {
	start, _ := text.Peek(text.Size()) // an error comes again with the next read
	if declared := declaredCharset.FindSubmatch(start); declared != nil {
		if named, name := charset.Lookup(string(declared[1])); named != nil && !strings.HasPrefix(name, "utf-") {
			return named.NewDecoder().Reader(text)
		}
	}
	return text
}

// next returns a token's type and, for a tag, its name.
func (s *xmlSitemap) next() (html.TokenType, string) {
	kind := s.tokens.Next()
	s.tokens.NextIsNotRawText() // a title or a script is an element like any other
	if kind == html.TextToken {
		return kind, ""
	}
	if s.root != "" && kind != html.CommentToken && bytes.Contains(s.tokens.Raw(), []byte("</"+s.form.entry+">")) && kind != html.EndTagToken {
		s.unreadable++ // a stray "<" and a quote have made one tag of several entries
	}
	name, _ := s.tokens.TagName()
	return kind, string(name)
}

// findRoot reads up to the root element. Before that of a sitemap that was listed or named, it
// passes over such things as a script's warnings.
func (s *xmlSitemap) findRoot(trail journal.Trail) error {
	const longestProlog = 1000 // tokens
	entities := false
	for range longestProlog {
		kind, name := s.next()
		local := name[strings.IndexByte(name, ':')+1:]
		form, known := dialects[local]
		switch {
		case kind == html.ErrorToken:
			return errNoSitemap
		case kind == html.DoctypeToken, kind == html.CommentToken:
			entities = entities || bytes.Contains(s.tokens.Raw(), []byte("<!ENTITY"))
		case kind == html.TextToken, kind == html.EndTagToken:
		case known && (!form.feed || trail.Sitemap) && entities:
			return errEntities
		case known && (!form.feed || trail.Sitemap):
			prefix := strings.TrimSuffix(name, local)
			form.entry, form.url = prefix+form.entry, prefix+form.url
			s.form, s.index, s.root, s.closed = form, form.index, name, kind == html.SelfClosingTagToken
			return nil
		case !trail.Sitemap && (trail.Depth > 0 || known || name == "html" || name == "head" || name == "body"):
			return errNoSitemap
		}
	}
	return errNoSitemap
}

func (s *xmlSitemap) readEntries() (err error) {
	for err == nil {
		switch kind, name := s.next(); {
		case kind == html.ErrorToken:
			return s.finish()
		case name == s.root:
			s.closed = kind != html.StartTagToken
			err = s.endEntry()
		case name == s.form.entry && (kind == html.StartTagToken || kind == html.EndTagToken):
			err = s.endEntry()
			s.inEntry = kind == html.StartTagToken
		case name == s.form.url && kind != html.EndTagToken:
			err = s.readURL(kind)
		case kind == html.StartTagToken:
			s.inLastmod = s.depth == 0 && name == strings.TrimSuffix(s.form.url, "loc")+"lastmod"
			s.depth++
		case kind == html.TextToken && s.inLastmod && len(s.lastmod)+len(s.tokens.Raw()) <= maxLastmod:
			s.lastmod += string(s.tokens.Raw())
		case kind == html.EndTagToken:
			s.inLastmod = false
			s.depth--
		}
	}
	return err
}

// readURL reads the element that holds an entry's URL, up to the next tag.
func (s *xmlSitemap) readURL(opened html.TokenType) (err error) {
	ref := s.alternate()
	if opened == html.StartTagToken {
		text, whole := s.readText()
		if !whole {
			return nil
		}
		ref += text
	}
	switch ref = strings.TrimSpace(ref); {
	case ref == "", !s.inEntry && s.form.feed: // a feed's own link
	case !s.inEntry:
		return s.add(ref)
	case s.direct && s.depth == 0 && !s.form.feed: // one entry has run into the next
		err = s.add(s.ref)
		s.ref = ref
	case s.ref == "", !s.direct && s.depth == 0:
		s.ref, s.direct = ref, s.depth == 0
	}
	return err
}

// readText joins an element's text and CDATA, and reports whether its end tag followed.
func (s *xmlSitemap) readText() (text string, whole bool) {
	var b strings.Builder
	for b.Len() <= maxSitemapItem {
		switch kind, name := s.next(); {
		case kind == html.CommentToken:
		case kind == html.ErrorToken:
			return "", false
		case kind == html.EndTagToken && name == s.form.url:
			return b.String(), true
		case kind != html.TextToken:
			s.unreadable++
			return "", false
		default:
			raw := string(s.tokens.Raw())
			if data, isCDATA := strings.CutPrefix(raw, "<![CDATA["); isCDATA {
				b.WriteString(strings.TrimSuffix(data, "]]>"))
			} else {
				b.WriteString(xmlEscape.ReplaceAllStringFunc(raw, html.UnescapeString))
			}
		}
	}
	s.unreadable++
	return "", false
}

// alternate returns the href of an Atom link to the entry's own page, or "".
func (s *xmlSitemap) alternate() (href string) {
	for more := s.form.feed; more; {
		var key, value []byte
		key, value, more = s.tokens.TagAttr()
		switch string(key) {
		case "href":
			href = string(value)
		case "rel":
			if string(value) != "alternate" {
				return ""
			}
		}
	}
	return href
}

func (s *xmlSitemap) endEntry() error {
	ref, lastmod := s.ref, strings.TrimSpace(cdataMarks.Replace(s.lastmod))
	s.inEntry, s.inLastmod, s.depth, s.ref, s.lastmod, s.direct = false, false, 0, "", "", false
	if ref == "" {
		return nil
	}
	if lastmod != "" {
		s.lastmods[ref] = lastmod
	}
	return s.add(ref)
}

// finish says why the input has ended, if it should not have.
func (s *xmlSitemap) finish() error {
	if err := s.endEntry(); err != nil {
		return err
	}
	switch err := s.tokens.Err(); {
	case errors.Is(err, html.ErrBufferExceeded):
		return errLongItem
	case !errors.Is(err, io.EOF):
		return err
	case !s.closed:
		return errUnclosed
	}
	return nil
}
