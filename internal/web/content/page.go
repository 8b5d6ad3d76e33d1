package content

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// A Page is the final response to a task. Its URL must be set.
type Page struct {
	classify.Response
	// Full returns the whole body. It is called at most once, and only when
	// the response is Partial and a rule needs the rest.
	Full  func() ([]byte, error)
	Task  tasks.Task
	Trail journal.Trail
	// RuleSet is passed on in the findings' Coverage; see [RuleSet].
	RuleSet string
	// LeftSource says that a redirect led out of the task's source; see [LeftSource].
	LeftSource bool
}

// mediaType returns the declared type in lower case, without parameters.
func (p *Page) mediaType() string {
	declared := p.Header.Get("Content-Type")
	if end := strings.IndexAny(declared, ";,"); end >= 0 {
		declared = declared[:end]
	}
	return strings.ToLower(strings.TrimSpace(declared))
}

// isHTML reports whether the body is declared as HTML or, declared as nothing
// in particular, starts like it.
func (p *Page) isHTML() bool {
	switch p.mediaType() {
	case "text/html", "application/xhtml+xml":
		return true
	case "", "text/plain", "application/octet-stream":
		return strings.HasPrefix(http.DetectContentType(p.Body), "text/html")
	}
	return false
}

func (p *Page) linkHeader() string { return strings.Join(p.Header.Values("Link"), ", ") }

// isGet reports whether the page's task is a plain GET, as a link to it would be.
func (p *Page) isGet() bool {
	return p.Task.Method == "" || strings.EqualFold(p.Task.Method, http.MethodGet)
}

func (p *Page) wasRedirected() bool {
	answered, _, _ := strings.Cut(p.URL.String(), "#") // only it has a hash route
	return p.Asked != nil && p.Asked.String() != answered
}

// sameSite reports whether u is on the host that the task names, give or take
// "www.", and is no less secure.
func (p *Page) sameSite(u *url.URL) bool {
	asked, err := weburl.Parse(p.Task.URL)
	return err == nil && (u.Scheme == asked.Scheme || u.Scheme == "https") && weburl.Site(u) == weburl.Site(asked)
}

// linkTo returns a GET of u that inherits the settings and the meta of the
// page's task. The task's headers may be secret, so they stay on its own site.
func (p *Page) linkTo(u *url.URL) tasks.Task {
	t := p.Task
	t.URL, t.Method, t.Body, t.IdempotencyKey, t.Header = spell(u), "", "", "", nil
	if len(p.Task.Header) > 0 && p.sameSite(u) {
		t.Header = p.Task.Header.Clone()
		for _, name := range []string{"If-Modified-Since", "If-None-Match", "Range"} {
			t.Header.Del(name)
		}
		if p.Task.Body != "" {
			t.Header.Del("Content-Type")
		}
	}
	return t
}
