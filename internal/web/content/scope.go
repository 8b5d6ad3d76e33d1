package content

import (
	"net/url"
	"regexp"
	"slices"

	"golang.org/x/net/html"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

func matchesAny(patterns []*regexp.Regexp, u *url.URL) bool {
	return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(spell(u)) })
}

func wanted(f *config.Follow, u *url.URL) bool {
	return (len(f.Include) == 0 || matchesAny(f.Include, u)) && !matchesAny(f.Exclude, u)
}

// A sign-out link is known by a whole path segment, parameter or label, so that an article about
// signing out is still fetched.
var (
	signOutURL   = regexp.MustCompile(`(?i)[/?&=](\w+[-_.:]|do|user|account)?((log|sign)[-_]?(out|off)|abmelden|deconnexion|end[-_]?session)(\.\w+)?([/?&=;]|$)`)
	signOutLabel = regexp.MustCompile(`(?i)^((log|sign)[- ]?(out|off)|abmelden|ausloggen|(se )?d[ée]conne(xion|cter)|cerrar sesi[óo]n|uitloggen)( ?\(.*\))?$`)
	signInURL    = regexp.MustCompile(`(?i)(log|sign)[-_]?(in|on)|/(auth|oauth2?|sso|sessions?)\b`)
)

// isLoggedIn reports whether a task goes with a login, or with cookies that the user took from one.
func isLoggedIn(p *config.Policy, t tasks.Task) bool {
	_, hasCookie := p.Headers["Cookie"]
	return p.Auth != nil || hasCookie || t.Header.Get("Cookie") != ""
}

// signsOut reports whether a link would end the session. Its element may be nil.
func signsOut(u *url.URL, element *html.Node) bool {
	return signOutURL.MatchString(u.RequestURI()) || signOutURL.MatchString(u.Fragment) || element != nil && signOutLabel.MatchString(textOf(element))
}

// isLinked reports whether follow made the task. The rules of a crawl hold for where it redirects
// to; what the user listed, and a listing's later pages, go where they go.
func isLinked(trail journal.Trail) bool { return trail.Depth > 0 && trail.Page == 0 && !trail.Sitemap }

// StopRedirect returns a verdict, and true, if a crawl would not have followed a link to where one
// of its tasks is redirected. A logged-in crawl is let through to a sign-in page even if that is
// excluded, since that is how it learns that its session has ended.
func StopRedirect(p *config.Policy, t tasks.Task, trail journal.Trail, address string) (classify.Verdict, bool) {
	to, err := weburl.Parse(address)
	if err != nil || !isLinked(trail) {
		return classify.Verdict{}, false
	}
	var why string
	switch loggedIn := isLoggedIn(p, t); {
	case loggedIn && signsOut(to, nil):
		why = "would sign the crawl out"
	case loggedIn && (signInURL.MatchString(to.Path) || isLoginPage(p.Auth, to)):
		return classify.Verdict{}, false
	case p.Follow != nil && matchesAny(p.Follow.Exclude, to):
		why = "follow.exclude leaves out"
	default:
		return classify.Verdict{}, false
	}
	// The query is left out of the reason, since it may hold a token.
	return failure(classify.Permanent, CodeRedirectExcluded, "it redirects to %s, which %s", quote(to.Host+to.Path), why).overrule(classify.Verdict{}), true
}

func isLoginPage(auth *config.Auth, u *url.URL) bool {
	if auth == nil || auth.Login == nil {
		return false
	}
	form, err := weburl.Parse(auth.Login.URL)
	return err == nil && form.Path == u.Path
}

// LeftSource reports whether a redirect led out of the source that was asked. A site with and
// without "www." counts as one.
func LeftSource(c *config.Config, asked, answered *url.URL) bool {
	if asked == answered || c.SourceOf(asked) == c.SourceOf(answered) {
		return false
	}
	return weburl.Host(asked) == weburl.Host(answered) || weburl.Site(asked) != weburl.Site(answered)
}

// isOutsideCrawl reports whether a link has ended at a page that the crawl's rules are not for. Its
// body is kept, as it may be a download from a CDN, but it gives no records or links.
func (p *Page) isOutsideCrawl(f *config.Follow) bool {
	return isLinked(p.Trail) && (p.LeftSource || f != nil && p.wasRedirected() && matchesAny(f.Exclude, p.URL))
}
