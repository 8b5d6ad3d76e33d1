package worker

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/wire/ticket"
)

// credentialWords mark, in lower case, the name of a header that may hold a credential.
var credentialWords = []string{"auth", "cookie", "credential", "csrf", "jwt", "key", "pass", "secret", "session", "signature", "token", "xsrf"}

// portableHeaders are those of a task that follow it into another source. They only say what is
// wanted, or what the body is.
var portableHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Encoding", "Content-Type", "Range", "User-Agent"}

func credential(header string) bool {
	header = strings.ToLower(header)
	return slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(header, word) })
}

// away reports whether this hop is outside the task's own source.
func (r *request) away() bool { return r.source != r.ticket.Source }

// downgraded reports whether a redirect has led from https to http.
func (r *request) downgraded() bool { return r.asked.Scheme == "https" && r.target.Scheme != "https" }

// sameOrigin reports whether this hop is at the task's origin, or at its https twin.
func (r *request) sameOrigin() bool {
	return r.target == r.asked || !r.downgraded() && weburl.Host(r.target) == weburl.Host(r.asked)
}

// keepsBody reports whether no redirect so far has dropped the task's method and body.
func (r *request) keepsBody() bool { return r.ticket.Chain == nil || r.ticket.Chain.KeepBody }

// setHeaders layers the user agent, the headers of the source that is asked, the task's, and the
// credential. Each replaces what came before.
func (r *request) setHeaders() error {
	t := r.ticket
	r.Header = http.Header{"User-Agent": {r.config.UserAgent}}
	for name, template := range r.config.Policy(t.Source).Headers {
		if (r.downgraded() || r.isSitemapElsewhere()) && (credential(name) || len(template.Variables()) > 0) {
			continue
		}
		value, err := template.Expand(r.secrets.lookup)
		if err != nil {
			return fmt.Errorf("header %s of source %s: %w", name, t.Source, err)
		}
		if value = strings.TrimSpace(value); !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("header %s of source %s: %s holds a line break or a control character", name, t.Source, strings.Join(template.Variables(), " or "))
		}
		r.setHeader(name, []string{value})
	}
	for name, values := range t.Task.Header {
		if name = http.CanonicalHeaderKey(name); r.carries(name) {
			r.setHeader(name, values)
		}
	}
	if key := t.Task.IdempotencyKey; key != "" && r.keepsBody() {
		r.Header["Idempotency-Key"] = []string{key}
	}
	if bearer := t.Identity.Bearer; bearer != "" && t.Kind != ticket.Login && !t.Trail.Foreign && !r.away() && !r.downgraded() {
		r.setHeader("Authorization", []string{"Bearer " + bearer})
	}
	return nil
}

func (r *request) setHeader(name string, values []string) {
	r.Header[name] = values
	if credential(name) {
		for _, value := range values {
			r.secrets.addHeader(name, value)
		}
	}
}

// carries reports whether one of the task's own headers goes with this hop.
func (r *request) carries(name string) bool {
	switch {
	case r.ticket.Chain == nil:
		return true
	case !r.keepsBody() && r.ticket.Task.Body != "" && strings.HasPrefix(name, "Content-"):
		return false
	case r.away():
		return slices.Contains(portableHeaders, name)
	}
	return r.sameOrigin() || name != "Host" && !credential(name)
}

// setCookies starts a chain with the identity's jar, and a login with none. A cookie's own scope
// knows nothing of sources or ports, so the identity's are held back from a hop that has left theirs.
func (r *request) setCookies() {
	t := r.ticket
	switch {
	case t.Chain != nil:
		r.Cookies = t.Chain.Cookies
	case t.Kind != ticket.Login && !t.Trail.Foreign:
		r.Cookies = t.Identity.Cookies
	}
	if len(r.Cookies) == 0 {
		return
	}
	if t.Kind != ticket.Login && (r.away() || r.downgraded()) {
		private := t.Identity.Cookies.For(r.target)
		var rest cookies.Jar
		for _, c := range r.Cookies {
			if slices.ContainsFunc(private, func(p *http.Cookie) bool { return p.Name == c.Name }) {
				r.withheld = append(r.withheld, c)
			} else {
				rest = append(rest, c)
			}
		}
		r.Cookies = rest
	}
	for _, c := range r.Cookies.For(r.target) {
		r.secrets.addCookie(c.Value)
	}
}
