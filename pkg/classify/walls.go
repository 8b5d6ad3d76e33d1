package classify

import (
	"net/url"
	"slices"
	"strings"
)

// First labels of the hosts that walls live on.
var (
	consentHosts = []string{"consent", "guce"}
	loginHosts   = []string{"login", "logon", "signin", "sso", "auth", "accounts", "account", "id", "idp", "passport"}
)

// A path segment names a login page if, with only its letters and digits, it is
// one of loginNames or ends in one of loginEndings, as "ServiceLogin" does.
var (
	loginNames   = []string{"auth", "authenticate", "authorize", "sso", "anmelden", "anmeldung", "connexion"}
	loginEndings = []string{"login", "logon", "signin", "signon"}
)

// consentWall recognises a redirect to a host that only collects consent. A
// cookie banner over real content is no wall.
func consentWall(r *Response) (Verdict, bool) {
	if r.Asked == nil || r.URL == nil || !hostAmong(r.URL, consentHosts) || hostAmong(r.Asked, consentHosts) {
		return Verdict{}, false
	}
	reason := "redirected to a consent page at " + excerpt(r.URL.Host)
	return verdict(Refused, CodeConsentWall, reason).scoped(ScopeSession), true
}

// redirectedToLogin reports whether the request ended at a login-like URL
// without having asked for one.
func redirectedToLogin(r *Response) bool {
	if !redirected(r) || loginPath(r.Asked) {
		return false
	}
	return loginPath(r.URL) || hostAmong(r.URL, loginHosts) && !hostAmong(r.Asked, loginHosts)
}

func redirected(r *Response) bool {
	return r.Asked != nil && r.URL != nil &&
		(r.Asked.Path != r.URL.Path || r.Asked.RawQuery != r.URL.RawQuery || r.Asked.Host != r.URL.Host)
}

// loginWall leaves the query out of its reason, since it often holds a token.
func loginWall(r *Response) Verdict {
	return verdict(Auth, CodeLoginWall, "redirected to a login form at "+excerpt(r.URL.Host+r.URL.Path))
}

func hostAmong(u *url.URL, labels []string) bool {
	label, _, dotted := strings.Cut(u.Host, ".")
	return dotted && slices.Contains(labels, strings.ToLower(label))
}

// loginPath looks at the path, and at the parameters through which sites with
// a single script route their pages: index.php?route=account/login.
func loginPath(u *url.URL) bool {
	route := u.Path
	if end := strings.TrimSuffix(route, "/"); strings.HasSuffix(end, "/session/new") || strings.HasSuffix(end, "/sessions/new") {
		return true
	}
	query := u.Query()
	for _, key := range [...]string{"action", "controller", "do", "mode", "page", "route", "title", "view"} {
		route += "/" + query.Get(key)
	}
	for segment := range strings.SplitSeq(route, "/") {
		segment, _, _ = strings.Cut(segment, ".")
		segment, _, _ = strings.Cut(segment, ";")
		parts := words(segment)
		if len(parts) > 3 {
			continue // the slug of an article
		}
		name := strings.Join(parts, "")
		if slices.Contains(loginNames, name) ||
			slices.ContainsFunc(loginEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) {
			return true
		}
	}
	return false
}
