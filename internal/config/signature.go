package config

import (
	"errors"
	"net/url"
	"strings"

	"github.com/heed/heed/internal/base/weburl"
)

// A Signature is the identity with which workers sign their requests (Web Bot Auth).
type Signature struct {
	Key   Template // one ${NAME}
	Agent string   // an https URL, in printable ASCII
}

func signatureForm() form[Signature] {
	return object[Signature]{
		keys: []key[Signature]{
			field("key", single(anyText(), parseSignatureKey), func(s *Signature) *Template { return &s.Key },
				"The ${NAME} of the variable that holds the private key."),
			field("agent", single(anyText(), parseSignatureAgent), func(s *Signature) *string { return &s.Agent },
				"The https URL of the site that publishes the public key."),
		},
		needs: [][]string{{"key"}, {"agent"}},
	}.form()
}

// parseSignatureKey refuses the key itself, since a config's text is stored and passed around.
func parseSignatureKey(text string) (Template, error) {
	if names := Template(text).Variables(); len(names) != 1 || text != "${"+names[0]+"}" {
		return "", errors.New("want ${NAME}, so that the key stays in the workers' environment")
	}
	return Template(text), nil
}

func parseSignatureAgent(text string) (string, error) {
	u, err := weburl.Parse(text)
	if err != nil || u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
		return "", errors.New("want an https URL with no password or query, such as https://bot.example.com")
	}
	agent := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	return strings.TrimSuffix(agent.String(), "/"), nil
}
