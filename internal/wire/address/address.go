// Package address reads where a scheduler is and the tokens that it takes, as users give them in
// HEED_SERVER and HEED_TOKEN. Users' programs link it, so it needs only the standard library.
package address

import (
	"errors"
	"net/url"
	"strings"
	"unicode"
)

// Parse takes a scheduler's URL or HOST:PORT, and returns the URL that /v1 follows and the first of
// the tokens, if there is one.
func Parse(server, tokens string) (base, token string, err error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	u, err := url.Parse(server)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", "", errors.New("want the scheduler's URL, such as http://localhost:8080")
	}
	if all := Tokens(tokens); len(all) > 0 {
		token = all[0]
	}
	return strings.TrimRight(u.String(), "/"), token, nil
}

// Tokens returns the tokens in text, which separates them by commas or white space.
func Tokens(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
