package worker

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"os"
	"slices"
	"strings"
)

const (
	redacted = "[redacted]"

	// Shorter values, such as a language or a flag, also occur by chance, and are left alone.
	shortestSecret, shortestCookie = 4, 8
)

// secrets lists the secret values that one request carries. A site may echo any of them.
type secrets []string

func (s *secrets) add(value string) {
	if value = strings.TrimSpace(value); len(value) >= shortestSecret {
		*s = append(*s, value)
	}
}

// lookup is os.LookupEnv, and takes all that it finds for a secret.
func (s *secrets) lookup(name string) (string, bool) {
	value, ok := os.LookupEnv(name)
	s.add(value)
	return value, ok
}

func (s *secrets) addCookie(value string) {
	if len(value) >= shortestCookie {
		s.add(value)
	}
}

// addHeader adds a credential without its scheme, or each cookie's value.
func (s *secrets) addHeader(name, value string) {
	if name != "Cookie" {
		s.add(value[strings.IndexByte(value, ' ')+1:])
		return
	}
	for pair := range strings.SplitSeq(value, ";") {
		_, cookie, _ := strings.Cut(pair, "=")
		s.addCookie(strings.TrimSpace(cookie))
	}
}

// addPassword adds a URL's password, and the Basic credential made from it.
func (s *secrets) addPassword(u *url.URL) {
	if password, ok := u.User.Password(); ok {
		s.add(password)
		s.add(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
	}
}

// scrub replaces each secret in text: as it is, or escaped for a URL, HTML or JSON.
func (s secrets) scrub(text string) string {
	if len(s) == 0 || text == "" {
		return text
	}
	return s.scrubber()(text)
}

// scrubber is scrub for many texts.
func (s secrets) scrubber() func(string) string {
	var forms []string
	for _, value := range s {
		forms = append(forms, value)
		if strings.ContainsFunc(value, escapable) {
			quoted, _ := json.Marshal(value) // a string never fails
			inJSON := string(quoted[1 : len(quoted)-1])
			forms = append(forms, url.QueryEscape(value), url.PathEscape(value), html.EscapeString(value), inJSON, strings.ReplaceAll(inJSON, "/", `\/`))
		}
	}
	// Longest first, so that a secret which holds another leaves no remnant.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return func(text string) string {
		for _, form := range forms {
			text = strings.ReplaceAll(text, form, redacted)
		}
		return text
	}
}

func escapable(c rune) bool {
	return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("-._~", c)
}

// redact takes cookies and secrets out of all in the report that will be stored or shown.
func (x *exchange) redact() {
	answer := &x.report.Answer
	answer.Header.Del("Set-Cookie")
	answer.Header.Del("Set-Cookie2")
	if len(x.secrets) == 0 {
		return
	}
	scrub := x.secrets.scrubber()
	x.report.Verdict.Reason = scrub(x.report.Verdict.Reason)
	for _, values := range answer.Header {
		for i, value := range values {
			values[i] = scrub(value)
		}
	}
	// The scheduler reads the final URL's origin, and the task's own URL is shown in any case.
	if x.target != x.asked && answer.FinalURL != "" {
		rest := x.target.RequestURI()
		if origin, ok := strings.CutSuffix(answer.FinalURL, rest); ok {
			answer.FinalURL = origin + scrub(rest)
		} else {
			answer.FinalURL = scrub(answer.FinalURL)
		}
	}
}
