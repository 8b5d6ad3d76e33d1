package login

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

var (
	forms    = cascadia.MustCompile("form")
	controls = cascadia.MustCompile("input:not([disabled]), button:not([disabled])")
	baseLink = cascadia.MustCompile("base[href]")
)

func (s Step) formRequest(l *config.Login, lookup func(string) (string, bool)) (Message, error) {
	var m Message
	fields := url.Values{}
	if s.Chain != nil {
		maps.Copy(fields, s.Chain.Form)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Form)) {
		value, err := l.Form[name].Expand(lookup)
		if err != nil {
			return m, err
		}
		fields.Set(name, value)
		m.Secrets = append(m.Secrets, value)
	}
	if s.stage() != ticket.Posting {
		m.Method = http.MethodGet
		return m, nil
	}
	// A check against forged requests may want these, as a browser would send them.
	m.Header = http.Header{"Content-Type": {formType}, "Origin": {weburl.Origin(s.Start)}, "Referer": {weburl.Origin(s.Start) + s.Start.EscapedPath()}}
	m.Method, m.Body = http.MethodPost, fields.Encode()
	return m, nil
}

// readForm finds the form to fill in. Where a page has none, as when a script draws it or the URL
// takes only a POST, the config's fields go to the login URL as they are.
func (s Step) readForm(r classify.Response) Result {
	if f := s.bestForm(r); f != nil {
		action, err := weburl.Resolve(f.base, f.action)
		if err != nil {
			return failed("the login form's action cannot be used: %v", err)
		}
		return s.post(action.String(), ticket.Posting, f.preset)
	}
	if r.Status/100 == 2 || r.Status == http.StatusMethodNotAllowed {
		return s.post(s.Start.String(), ticket.Posting, nil)
	}
	return failed("the login page answered HTTP %d, with no form", r.Status)
}

// readLanding reads the page at which a posted form ends. Past a redirect, that page need not
// exist: many sites send a new user to a home page that only a browser can use.
func (s Step) readLanding(r classify.Response, jar cookies.Jar) Result {
	f := s.bestForm(r)
	switch {
	case f != nil && f.passwords == 1: // more of them change a password
		return failed("the site answered the login with a password form again; check auth.login.form")
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden, r.Status/100 != 2 && s.stage() == ticket.Posting:
		return failed("the site answered the login with HTTP %d; check auth.login.form", r.Status)
	case !slices.ContainsFunc(jar, func(c cookies.Cookie) bool { return c.Value != "" }):
		return failed("the site set no cookie at login; check auth.login.form")
	}
	return granted(ticket.Grant{Cookies: jar})
}

// A form is one form of a page.
type form struct {
	base      *url.URL
	action    string
	preset    url.Values // what a browser would send with nothing typed in
	passwords int
	known     int // fields that the config fills in
}

// fit ranks a page's forms. Among equals, one password field is a login, and two a sign-up.
func (f *form) fit() int {
	switch f.passwords {
	case 0:
		return 3 * f.known
	case 1:
		return 3*f.known + 2
	}
	return 3*f.known + 1
}

// bestForm returns the form that is most like the login, or nil if none is at all.
func (s Step) bestForm(r classify.Response) (best *form) {
	text, err := charset.NewReader(bytes.NewReader(r.Body), r.Header.Get("Content-Type"))
	if err != nil {
		return nil
	}
	root, err := html.Parse(text)
	if err != nil {
		return nil
	}
	base := r.URL
	if link := baseLink.MatchFirst(root); link != nil {
		href, _ := attribute(link, "href")
		if u, err := weburl.Resolve(r.URL, href); err == nil {
			base = u
		}
	}
	for _, node := range forms.MatchAll(root) {
		f := readControls(node, s.auth().Login.Form)
		f.action, _ = attribute(node, "action")
		f.base = base
		if f.action == "" {
			f.base = r.URL
		}
		if f.fit() > 0 && (best == nil || f.fit() > best.fit()) {
			best = f
		}
	}
	return best
}

func readControls(node *html.Node, filled map[string]config.Template) *form {
	f := &form{preset: url.Values{}}
	pressed := false
	for _, control := range controls.MatchAll(scopeOf(node)) {
		name, _ := attribute(control, "name")
		kind, _ := attribute(control, "type")
		value, hasValue := attribute(control, "value")
		_, checked := attribute(control, "checked")
		kind = strings.ToLower(kind)
		if kind == "" && control.Data == "button" {
			kind = "submit"
		}
		if _, ok := filled[name]; ok {
			f.known++
		}

		send := false
		switch kind {
		case "password":
			f.passwords++
		case "hidden":
			send = true
		case "checkbox", "radio":
			send = checked
			if !hasValue {
				value = "on"
			}
		case "submit":
			send, pressed = !pressed, true
		}
		if send && name != "" {
			f.preset.Add(name, value)
		}
	}
	return f
}

// scopeOf returns the node that holds a form's controls. HTML's parser empties a form that is opened
// between a table's rows, and leaves its controls in the table.
func scopeOf(form *html.Node) *html.Node {
	if form.FirstChild == nil && slices.Contains([]string{"table", "tbody", "tr"}, form.Parent.Data) {
		return form.Parent
	}
	return form
}

func attribute(n *html.Node, name string) (value string, ok bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}
