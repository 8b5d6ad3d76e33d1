package fetch

import (
	"bytes"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/pkg/classify"
)

// A page that is only a refresh is small, and says little more than "click here".
const (
	maxRefreshPage = 32 << 10
	maxRefreshText = 300 // bytes that are not space
)

// instantRefresh matches a delay under a second, and captures the URL after it.
var instantRefresh = regexp.MustCompile(`(?is)^\s*(?:0+(?:\.\d*)?|\.\d+)(?:\s*$|[\s;,]+(?:url\s*=\s*)?(.*))`)

// refreshTarget returns where a page that is only an instant refresh leads, or nil.
func refreshTarget(r *Response) *url.URL {
	page, partial := r.Body.Head()
	if partial || len(page) > maxRefreshPage {
		return nil
	}
	instruction := r.Header.Get("Refresh")
	if instruction == "" && !bytes.Contains(page, []byte("efresh")) && !bytes.Contains(page, []byte("EFRESH")) {
		return nil
	}
	if kind := strings.ToLower(r.Header.Get("Content-Type")); kind != "" && !strings.Contains(kind, "html") {
		return nil
	}
	return readRefresh(r, page, instruction)
}

// readRefresh is apart from the checks that nearly every page fails, since its large frame makes a stack grow.
func readRefresh(r *Response, page []byte, instruction string) *url.URL {
	s := refreshPage{instruction: instruction}
	s.read(page)
	match := instantRefresh.FindStringSubmatch(s.instruction)
	if match == nil || s.hasContent {
		return nil
	}
	if classify.Judge(classify.Response{Status: r.Status, Header: r.Header, Body: page}).Code == classify.CodeChallenge {
		return nil // it leads to a captcha
	}
	ref, base := unquote(strings.TrimSpace(match[1])), r.URL
	if stated, err := weburl.Resolve(base, s.base); err == nil && ref != "" {
		base = stated
	}
	to, err := weburl.Resolve(base, ref)
	if err != nil {
		return nil // such as an app's own scheme
	}
	// A page that reloads itself would come back the same, unless it has set a cookie.
	if to.String() == r.URL.String() && !r.CookiesChanged {
		return nil
	}
	return to
}

func unquote(ref string) string {
	if ref != "" && (ref[0] == '"' || ref[0] == '\'') {
		ref, _, _ = strings.Cut(ref[1:], ref[:1])
	}
	return ref
}

// A refreshPage is what a page says about moving on.
type refreshPage struct {
	instruction, base string
	hasContent        bool // a form, or more than a few words
}

// read does not see a refresh inside noscript, since the tokenizer takes that element as text.
func (s *refreshPage) read(page []byte) {
	tokens := html.NewTokenizer(bytes.NewReader(page))
	text, hidden := 0, false
	for tokens.Next() != html.ErrorToken {
		t := tokens.Token()
		if t.Type == html.TextToken && !hidden {
			for word := range strings.FieldsSeq(t.Data) {
				text += len(word)
			}
		}
		hidden = false
		if t.Type != html.StartTagToken && t.Type != html.SelfClosingTagToken {
			continue
		}
		switch t.DataAtom {
		case atom.Script, atom.Style, atom.Title, atom.Noscript:
			hidden = true
		case atom.Form:
			s.hasContent = true
		case atom.Base:
			s.base = attribute(t, "href")
		case atom.Meta:
			if s.instruction == "" && strings.EqualFold(attribute(t, "http-equiv"), "refresh") {
				s.instruction = attribute(t, "content")
			}
		}
	}
	s.hasContent = s.hasContent || text > maxRefreshText
}

func attribute(t html.Token, name string) string {
	for _, a := range t.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}
