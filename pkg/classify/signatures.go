package classify

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// signatures marks the challenge and block pages of bot-management products.
// A mark must be absent from the good pages of the same product's customers,
// which carry its sensors and its other headers.
var signatures = []signature{
	{vendor: "Cloudflare", place: inHeader, mark: "Cf-Mitigated"},
	{vendor: "Cloudflare", place: inScript, mark: "_cf_chl_opt"},
	{vendor: "AWS WAF", place: inHeader, mark: "X-Amzn-Waf-Action"},
	{vendor: "Akamai", place: asID, mark: "sec-if-cpt-container", within: smallPage},
	{vendor: "DataDome", place: inAsset, mark: "captcha-delivery.com/", within: tinyPage},
	{vendor: "HUMAN", place: asID, mark: "px-captcha"},
	{vendor: "Imperva", place: inFrame, mark: "/_Incapsula_Resource"},
	{vendor: "Imperva", place: asTitle, mark: "Pardon Our Interruption", within: smallPage},
	{vendor: "Anubis", place: asID, mark: "anubis_challenge"},
	{vendor: "Anubis", place: inAsset, mark: "/.within.website/x/", within: smallPage},
	{vendor: "Vercel", place: inHeader, mark: "X-Vercel-Mitigated"},
	{vendor: "Sucuri", place: inHeader, mark: "X-Sucuri-Block"},
	{vendor: "Sucuri", place: inScript, mark: "sucuri_cloudproxy_js"},
	{vendor: "DDoS-Guard", place: inAsset, mark: "/.well-known/ddos-guard/js-challenge/"},
	{vendor: "Fastly", place: inAsset, mark: "/_fs-ch-", within: tinyPage},
	{vendor: "SiteGround", place: inHeader, mark: "Sg-Captcha"},
	{vendor: "SiteGround", place: inRedirect, mark: "/.well-known/sgcaptcha/"},
	{vendor: "F5", place: asTitle, mark: "Request Rejected", within: smallPage, with: regexp.MustCompile(`(?i)support\sID\b[^\d]{0,40}\d{6}`)},
	{vendor: "LiteSpeed", place: asID, mark: "lsrecaptcha-form", within: smallPage},
}

// A signature is one mark, in one place.
type signature struct {
	vendor string
	place  place
	mark   string
	within int            // if set, it counts only on a page with at most this much visible text
	with   *regexp.Regexp // if set, the page must hold this too
}

// A place is where a mark must stand.
type place int

const (
	inHeader   place = iota // the canonical name of a response header
	asTitle                 // the whole title
	asID                    // an element's whole id
	inScript                // an identifier near the start of an inline script
	inFrame                 // part of an iframe's URL, before any query
	inAsset                 // the same for any script, iframe, style sheet or image
	inRedirect              // the same for where a refresh or a redirect leads
)

var placeNames = [...]string{
	inHeader: "header", asTitle: "title", asID: "element",
	inScript: "script with", inFrame: "frame from", inAsset: "asset from", inRedirect: "redirect to",
}

// scriptStart is how much of an inline script is searched. A challenge sets
// itself up at once, while an application's bundle may run to megabytes.
const scriptStart = 2 << 10

// challengeInHead looks in the headers first, and then at where a redirect has led.
func challengeInHead(r *Response) (Verdict, bool) {
	for i := range signatures {
		if s := &signatures[i]; s.place == inHeader && first(r.Header, s.mark) != "" {
			return s.verdict(), true
		}
	}
	for i := range signatures {
		if s := &signatures[i]; s.place == inRedirect && redirected(r) && strings.HasPrefix(r.URL.Path, s.mark) {
			return s.verdict(), true
		}
	}
	return Verdict{}, false
}

func challengeInPage(p *page, body []byte) (Verdict, bool) {
	for i := range signatures {
		s := &signatures[i]
		marked := slices.Contains(p.marks, s) || s.place == asTitle && strings.EqualFold(p.title, s.mark)
		if marked && (s.within == 0 || p.text <= s.within) && (s.with == nil || s.with.Match(body)) {
			return s.verdict(), true
		}
	}
	return Verdict{}, false
}

// appendMarks adds the signatures that a start tag bears, once each.
func appendMarks(marks []*signature, t *tag) []*signature {
	id := t.attr("id")
	var address, code []byte
	switch {
	case t.kind == scriptTag:
		address, code = t.attr("src"), t.content[:min(len(t.content), scriptStart)]
	case t.kind == frameTag, t.kind == imageTag:
		address = t.attr("src")
	case t.kind == linkTag && equalFold(t.attr("rel"), "stylesheet"):
		address = t.attr("href")
	case t.kind == metaTag && bytes.EqualFold(t.attr("http-equiv"), []byte("refresh")):
		address = t.attr("content")
	case id == nil:
		return marks
	}
	address, _, _ = bytes.Cut(address, []byte("?"))

	for i := range signatures {
		s, marked := &signatures[i], false
		switch s.place {
		case asID:
			marked = string(id) == s.mark
		case inScript:
			marked = mentionsInCode(code, s.mark) && executable(t)
		case inFrame:
			marked = t.kind == frameTag && bytes.Contains(address, []byte(s.mark))
		case inAsset:
			marked = t.kind != metaTag && bytes.Contains(address, []byte(s.mark))
		case inRedirect:
			marked = t.kind == metaTag && bytes.Contains(address, []byte(s.mark))
		}
		if marked && !slices.Contains(marks, s) {
			marks = append(marks, s)
		}
	}
	return marks
}

// executable tells a script from a block of data or a template.
func executable(script *tag) bool {
	kind := bytes.ToLower(script.attr("type"))
	return len(kind) == 0 || string(kind) == "module" || bytes.HasSuffix(kind, []byte("javascript"))
}

func (s *signature) verdict() Verdict {
	reason := fmt.Sprintf("%s challenged or blocked the request (%s %s)", s.vendor, placeNames[s.place], s.mark)
	return verdict(Refused, CodeChallenge, reason).scoped(ScopeSession)
}
