package classify_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/heed/heed/pkg/classify"
)

// A specimen is a page without its status.
type specimen struct {
	title, body string
	headers     []string
}

func (s specimen) under(status int) classify.Response {
	return htmlPage(status, s.title, s.body, s.headers...)
}

// specimens holds, for each signature's mark, a challenge and a good page like it.
var specimens = map[string]struct{ challenge, lookAlike specimen }{
	"Cf-Mitigated": {
		specimen{headers: []string{"cf-mitigated: challenge"}},
		specimen{body: `<div class="cf-turnstile"></div>`, headers: []string{"Server: cloudflare", "cf-ray: 7d1-OSL"}},
	},
	"_cf_chl_opt": {
		specimen{title: "One moment", body: `<script nonce="n">(function(){window._cf_chl_opt = {cZone: 'ferries.example'};})();</script>`},
		specimen{body: `<code>_cf_chl_opt</code><script src="/cdn-cgi/challenge-platform/h/b/main.js"></script>
			<script>/* _cf_chl_opt */ tags = ["_cf_chl_opt"] // _cf_chl_opt</script><script type="text/plain">_cf_chl_opt = 1</script>`},
	},
	"X-Amzn-Waf-Action": {
		specimen{headers: []string{"x-amzn-waf-action: captcha"}},
		specimen{body: "Timetable", headers: []string{"x-amzn-requestid: 41c"}},
	},
	"sec-if-cpt-container": {
		specimen{body: `<DIV ID=sec-if-cpt-container role="main"><p>Checking</p></DIV>`},
		specimen{body: `<div id="sec-if-cpt-container" hidden></div>` + article, headers: []string{"akamai-grn: 0.1"}},
	},
	"captcha-delivery.com/": {
		specimen{body: `<p>Turn on scripts.</p><iframe src="https://geo.captcha-delivery.com/captcha/?cid=1"></iframe>`},
		specimen{body: `<link rel="preconnect" href="https://geo.captcha-delivery.com/"><div id="app"></div>`, headers: []string{"x-datadome: protected"}},
	},
	"px-captcha": {
		specimen{title: "Are you a person?", body: `<section><div class="box" id='px-captcha'></div></section>`},
		specimen{body: `<script>window._pxAppId = "PXabc"; tpl = '<div id="px-captcha">'</script><!-- <div id="px-captcha"> -->
			<h2 id="px-captcha-explained" title='<i id="px-captcha">'>&lt;div id="px-captcha"&gt;</h2>`},
	},
	"/_Incapsula_Resource": {
		specimen{body: `<iframe id="main-iframe" src="/_Incapsula_Resource?CWUDNSAI=9" width="100%"></iframe>`},
		specimen{body: `<script async src="/_Incapsula_Resource?SWJIYLWA=7"></script><iframe src="/help?on=/_Incapsula_Resource"></iframe>`, headers: []string{"x-iinfo: 4-9"}},
	},
	"Pardon Our Interruption": {
		specimen{title: "\n  Pardon Our Interruption\n", body: "<p>Something about your browser made us think that you are a bot.</p>"},
		specimen{title: "Pardon Our Interruption", body: "<h1>The pier is being rebuilt</h1>" + article},
	},
	"anubis_challenge": {
		specimen{title: "Weighing your soul", body: `<script type="application/json" id="anubis_challenge">{"rules":{}}</script>`},
		specimen{body: `<textarea><script id="anubis_challenge"></script></textarea><a href="#anubis_challenge">setup</a>`},
	},
	"/.within.website/x/": {
		specimen{title: "Oh noes!", body: `<link rel="stylesheet" href="/.within.website/x/xess/xess.css?v=1"><p>Access denied.</p>`},
		specimen{body: `<img src="/.within.website/x/cmd/anubis/static/img/happy.webp">` + article},
	},
	"X-Vercel-Mitigated": {
		specimen{headers: []string{"x-vercel-mitigated: deny"}},
		specimen{body: "Timetable", headers: []string{"Server: Vercel", "x-vercel-id: arn1"}},
	},
	"X-Sucuri-Block": {
		specimen{headers: []string{"X-Sucuri-Block: BNP005"}},
		specimen{body: "Timetable", headers: []string{"Server: Sucuri/Cloudproxy", "X-Sucuri-ID: 15005"}},
	},
	"sucuri_cloudproxy_js": {
		specimen{title: "Redirecting", body: `<script>var s={},e=eval,sucuri_cloudproxy_js='',S='dD0x';</script>`},
		specimen{body: `<pre>var sucuri_cloudproxy_js='';</pre><script>track('sucuri_cloudproxy_js')</script>`},
	},
	"/.well-known/ddos-guard/js-challenge/": {
		specimen{title: "DDoS-Guard", body: `<script defer src="/.well-known/ddos-guard/js-challenge/index.js"></script>`},
		specimen{body: `<a href="/.well-known/ddos-guard/js-challenge/index.js">source</a>`, headers: []string{"Server: ddos-guard"}},
	},
	"/_fs-ch-": {
		specimen{title: "Client Challenge", body: `<link rel="stylesheet" href="/_fs-ch-9aB/assets/styles.css"><p>Enable scripts.</p>`},
		specimen{body: `<script src="/_fs-ch-9aB/challenge.js"></script>` + article},
	},
	"Sg-Captcha": {
		specimen{headers: []string{"sg-captcha: challenge"}},
		specimen{body: "Timetable", headers: []string{"sg-optimizer-worker-status: bypass"}},
	},
	"/.well-known/sgcaptcha/": {
		specimen{body: `<meta HTTP-EQUIV="Refresh" content="0;/.well-known/sgcaptcha/?r=%2Ftrips">`},
		specimen{body: `<meta name="description" content="On /.well-known/sgcaptcha/"><a href="/.well-known/sgcaptcha/">why</a>`},
	},
	"Request Rejected": {
		specimen{title: "Request Rejected", body: "Ask your administrator.<br>Your support ID is: <b>8071155230961447</b>"},
		specimen{title: "Request Rejected", body: "<p>The harbour master turned down your berth.</p>"},
	},
	"lsrecaptcha-form": {
		specimen{title: "Bot Verification", body: `<form method="POST" id="lsrecaptcha-form"></form>`},
		specimen{body: `<form id="contact"><div class="g-recaptcha"></div></form><code>lsrecaptcha-form</code>`},
	},
}

func TestSignatures(t *testing.T) {
	for _, mark := range classify.Marks() {
		t.Run(mark, func(t *testing.T) {
			s, ok := specimens[mark]
			if !ok {
				t.Fatal("the signature has no specimens")
			}
			for _, status := range []int{200, 202, 401, 403, 405, 429, 503} {
				v := classify.Judge(s.challenge.under(status))
				if v.Class != classify.Refused || v.Scope != classify.ScopeSession || v.Code != classify.CodeChallenge || !strings.Contains(v.Reason, mark) {
					t.Errorf("the challenge under %d: got %+v", status, v)
				}
			}
			check(t, []ruling{{"the look-alike", s.lookAlike.under(200), classify.OK, "", 0}})
		})
	}
}

func TestChallengeInOtherForms(t *testing.T) {
	const markup = `<html><div id="px-captcha"></div></html>`
	wide, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(markup)
	if err != nil {
		t.Fatal(err)
	}
	check(t, []ruling{
		{"UTF-16", answer(200, wide, "Content-Type: text/html"), classify.Refused, "challenge", 0},
		{"no type", answer(200, markup), classify.Refused, "challenge", 0},
		{"labelled JSON", jsonPage(200, markup), classify.Refused, "challenge", 0},
		{"after a large style sheet", htmlPage(200, "", "<style>"+strings.Repeat("p{top:0}", 20_000)+"</style>"+markup), classify.Refused, "challenge", 0},
		{"its source, as text", answer(200, markup, "Content-Type: text/plain"), classify.OK, "", 0},
		{"quoted in an object", jsonPage(200, `{"post":"<div id=px-captcha>"}`), classify.OK, "", 0},
		{"quoted in an array", jsonPage(200, `["<div id=px-captcha>`+article+`"]`), classify.OK, "", 0},
	})
}

func TestWalls(t *testing.T) {
	const site = "https://ferries.example"
	form := htmlPage(200, "Welcome", `<form><input name="user"><INPUT TYPE=Password></form>`)
	lateForm := htmlPage(200, "Welcome", strings.Repeat(article, 5)+`<input type="password">`)
	plain := htmlPage(200, "Ferries", article)
	check(t, []ruling{
		{"to /login", redirected(t, site+"/trips", site+"/login?next=%2Ftrips", form), classify.Auth, "login_wall", 0},
		{"to a long login page", redirected(t, site+"/trips", site+"/Account/Sign-In.aspx", lateForm), classify.Auth, "login_wall", 0},
		{"to a login host", redirected(t, site+"/trips", "https://sso.ferries.example/", form), classify.Auth, "login_wall", 0},
		{"to a login route", redirected(t, site+"/?route=trips", site+"/?route=account/login", form), classify.Auth, "login_wall", 0},
		{"to a new session", redirected(t, site+"/sessions/12", site+"/sessions/new", form), classify.Auth, "login_wall", 0},
		{"a login page asked for", redirected(t, site+"/login", site+"/login", form), classify.OK, "", 0},
		{"a login page that moved", redirected(t, site+"/signin", site+"/auth/login", form), classify.OK, "", 0},
		{"a moved page with a password field", redirected(t, site+"/trips", site+"/trips/", form), classify.OK, "", 0},
		{"a moved article on logins", redirected(t, site+"/p/7", site+"/why-we-dropped-social-login", form), classify.OK, "", 0},
		{"a login URL with no form", redirected(t, site+"/help", site+"/help/login", plain), classify.OK, "", 0},

		{"to a captcha", redirected(t, site+"/trips", site+"/.well-known/sgcaptcha/?r=1", plain), classify.Refused, "challenge", 0},
		{"to a consent host", redirected(t, site, "https://consent.ferries.example/ask", plain), classify.Refused, "consent_wall", 0},
		{"to a guce host", redirected(t, site, "https://guce.ferries.example/ask", plain), classify.Refused, "consent_wall", 0},
		{"a consent host asked for", redirected(t, "https://consent.example/", "https://consent.example/en", plain), classify.OK, "", 0},
		{"a cookie banner", htmlPage(200, "Ferries", `<div id="consent">Accept cookies?</div>`+article), classify.OK, "", 0},
	})

	v := classify.Judge(redirected(t, site+"/trips", site+"/login?token=hush", form))
	if strings.Contains(v.Reason, "hush") {
		t.Errorf("the reason gives the query away: %s", v.Reason)
	}
}
