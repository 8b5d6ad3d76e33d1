package login

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/web/cookies"
	"github.com/heed/heed/internal/web/fetch"
	"github.com/heed/heed/internal/wire/ticket"
	"github.com/heed/heed/pkg/classify"
)

const (
	byForm  = `{login: {url: "https://id.example/in", form: {user: me, pw: "${PW}"}}}`
	byToken = `{oauth2: {token_url: "https://id.example/in", client_id: me, client_secret: "${PW}", scope: read}}`

	signIn = `<input name=user><input type=password name=pw>`
)

func newStep(t testing.TB, auth string, stage ticket.Stage) Step {
	cfg, err := config.Parse("test", []byte("sources:\n  shop:\n    hosts: [shop.example]\n    auth: "+auth), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return Step{Config: cfg, Source: "shop", Start: &url.URL{Scheme: "https", Host: "id.example", Path: "/in"}, Chain: &ticket.Chain{Stage: stage}}
}

func (s Step) answer(status int, body string, jar cookies.Jar) Result {
	kind := "text/html"
	if strings.HasPrefix(body, "{") {
		kind = "application/json"
	}
	return s.Answered(classify.Response{URL: s.Start, Status: status, Header: http.Header{"Content-Type": {kind}}, Body: []byte(body)}, jar)
}

func (r Result) String() string {
	switch {
	case r.Next != "":
		return strings.TrimSpace(r.How.Method + " " + r.Next + " " + r.How.Form.Encode())
	case r.Grant != nil:
		return fmt.Sprintf("granted %s for %v with %d cookies", r.Grant.Bearer, r.Grant.ExpiresIn, len(r.Grant.Cookies))
	}
	return string(r.Verdict.Class) + ": " + r.Verdict.Reason
}

// want takes text as the whole result or, if it ends in "...", as its start.
func want(t *testing.T, got Result, text string) {
	t.Helper()
	if start, open := strings.CutSuffix(text, "..."); got.String() != text && (!open || !strings.HasPrefix(got.String(), start)) {
		t.Errorf("got %q, want %q", got, text)
	}
}

func TestMessages(t *testing.T) {
	for _, c := range []struct {
		auth  string
		stage ticket.Stage
		want  string
	}{
		{byToken, ticket.Opening, "POST Basic bWU6YSUyNmI= grant_type=client_credentials&scope=read"},
		{byToken, ticket.Posting, "POST  client_id=me&client_secret=a%26b&grant_type=client_credentials&scope=read"},
		{strings.Replace(byToken, "scope: read", `params: {audience: orders, account: "${ID}"}`, 1), ticket.Opening,
			"POST Basic bWU6YSUyNmI= account=a%26b&audience=orders&grant_type=client_credentials"},
		{byForm, ticket.Opening, "GET  "},
		{byForm, ticket.Posting, "POST  csrf=1&pw=a%26b&user=me"},
		{byForm, ticket.Finishing, "GET  "},
	} {
		s := newStep(t, c.auth, c.stage)
		s.Chain.Form = url.Values{"csrf": {"1"}, "user": {"preset"}}
		m, err := s.Message(func(string) (string, bool) { return "a&b", true })
		if got := m.Method + " " + m.Header.Get("Authorization") + " " + m.Body; got != c.want || err != nil || s.Chain.Form.Has("pw") {
			t.Errorf("got %q, %v, leaving %v in the chain; want %q", got, err, s.Chain.Form, c.want)
		}
		if _, err := s.Message(func(string) (string, bool) { return "", false }); err == nil || !strings.Contains(err.Error(), "PW") {
			t.Errorf("an unset variable gave %v", err)
		}
	}
}

func TestFindingTheForm(t *testing.T) {
	s := newStep(t, byForm, ticket.Opening)
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, `<form>` + signIn + `<input type=HIDDEN name=csrf value="a&amp;b"></form>`, "POST https://id.example/in csrf=a%26b"},
		{401, `<base href="/v2/"><form action=go>` + signIn + `</form>`, "POST https://id.example/v2/go"},
		{200, `<form action=/find><input name=q></form><form action=/join>` + signIn + `<input type=password></form><form action=/go>` + signIn, "POST https://id.example/go"},
		{200, `<form>` + signIn + `<input type=checkbox name=stay checked><input type=checkbox name=news><input type=hidden name=old disabled>` +
			`<button name=do value=in></button><button name=do value=cancel></button>`, "POST https://id.example/in do=in&stay=on"},
		{200, `<table><form action=/go><tr><td>` + signIn + `<input type=hidden name=csrf value=1></form></table>`, "POST https://id.example/go csrf=1"},
		{200, `<form action="https://shop.example/go">` + signIn, "POST https://shop.example/go"},
		{200, `<form action="https://other.example/go">` + signIn, "auth: the login leads to https://other.example,..."},
		{200, `<form action="http://id.example/go">` + signIn, "auth: the login leads from https..."},
		{200, `<form action="javascript:go()">` + signIn, "auth: the login form's action..."},
		{200, `<div id=app></div>`, "POST https://id.example/in"},
		{405, ``, "POST https://id.example/in"},
		{404, `<h1>Gone</h1>`, "auth: the login page answered HTTP 404..."},
		{503, `<form>` + signIn, "server: ..."},
	} {
		want(t, s.answer(c.status, c.body, nil), c.want)
	}
}

func TestJudgingAPostedForm(t *testing.T) {
	jar := cookies.Jar{{Name: "sid", Value: "1"}}
	posted, landed := newStep(t, byForm, ticket.Posting), newStep(t, byForm, ticket.Finishing)
	const granted = "granted  for 0s with 1 cookies"
	want(t, posted.answer(200, `<h1>Welcome</h1>`, jar), granted)
	want(t, landed.answer(404, ``, jar), granted)
	want(t, landed.answer(200, `<form><input type=password name=old><input type=password name=new></form>`, jar), granted)
	want(t, landed.answer(200, `<form>`+signIn, jar), "auth: the site answered the login with a password form again...")
	want(t, posted.answer(422, ``, jar), "auth: the site answered the login with HTTP 422...")
	want(t, posted.answer(200, `<h1>Welcome</h1>`, cookies.Jar{{Name: "sid", Expires: 1}}), "auth: the site set no cookie...")
	want(t, posted.answer(429, ``, jar), "throttled: ...")
}

func TestReadingAToken(t *testing.T) {
	for _, c := range []struct {
		stage      ticket.Stage
		status     int
		body, want string
	}{
		{body: `{"access_token":"t","expires_in":"90"}`, want: "granted t for 1m30s..."},
		{body: `{"access_token":"t","expires_in":1e99}`, want: "granted t for 87600h..."},
		{body: `{"access_token":"t","expires_in":-1}`, want: "granted t for 0s..."},
		{body: `access_token=t&expires_in=5`, want: "granted t for 5s..."},
		{body: `{"access_token":"a\nb"}`, want: "auth: the access_token cannot..."},
		{body: `{"access_token":"t","token_type":"BearerToken"}`, want: "granted t..."},
		{body: `{"access_token":"t","token_type":"DPoP"}`, want: "auth: the token URL gave a token of type dpop..."},
		{body: `{"id":1}`, want: "auth: the token URL answered HTTP 200, with no access_token"},
		{status: 400, want: "POST https://id.example/in"},
		{stage: ticket.Posting, status: 401, body: `{"error":"invalid_client"}`, want: "auth: the token URL answered HTTP 401, invalid_client"},
		{status: 403, body: `{"error":"a&b is wrong"}`, want: "auth: the token URL answered HTTP 403, with no access_token"},
		{status: 429, want: "throttled: ..."},
	} {
		want(t, newStep(t, byToken, c.stage).answer(cmp.Or(c.status, 200), c.body, nil), c.want)
	}
}

func TestSecretsFollowNoRedirectElsewhere(t *testing.T) {
	for _, s := range []Step{newStep(t, byToken, ticket.Opening), newStep(t, byForm, ticket.Posting)} {
		want(t, s.Redirected(fetch.Hop{URL: "https://id.example/v2", KeepBody: true}), "POST https://id.example/v2")
		want(t, s.Redirected(fetch.Hop{URL: "https://other.example/", KeepBody: true}), "auth: the login leads to https://other.example...")
	}
	page := fetch.Hop{URL: "https://other.example/"}
	want(t, newStep(t, byToken, ticket.Opening).Redirected(page), "auth: the token URL redirects...")
	if r := newStep(t, byForm, ticket.Posting).Redirected(page); r.How.Stage != ticket.Finishing || r.How.Method != http.MethodGet {
		t.Errorf("after the form: %+v", r.How)
	}
}

func FuzzFormPostsOnlyWhereItMay(f *testing.F) {
	f.Add(`<base href="//other.example"><table><form action="/go">` + signIn)
	f.Add(`<form action="https://shop.example:443\@other.example/">` + signIn)
	s := newStep(f, byForm, ticket.Opening)
	f.Fuzz(func(t *testing.T, page string) {
		r := s.answer(200, page, nil)
		if r.Next == "" {
			return
		}
		to, err := url.Parse(r.Next)
		if err != nil || to.Scheme != "https" || to.Host != "id.example" && strings.TrimSuffix(to.Host, ".") != "shop.example" {
			t.Errorf("the password would go to %s", r.Next)
		}
	})
}
