package config

import (
	"errors"
	"regexp"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

// identityKeys declares who a source's requests come from.
func identityKeys() []key[Policy] {
	headers := named(parseRequestHeaderName, single(anyText(), parseHeaderValue))
	return []key[Policy]{
		field("headers", headers, func(p *Policy) *map[string]Template { return &p.Headers },
			"Headers for each request to the source. A value that holds ${NAME} needs hosts."),
		field("auth", optional(authForm()), func(p *Policy) **Auth { return &p.Auth },
			"The source's credential: oauth2 or login. It needs hosts."),
		field("pool", plainText(), func(p *Policy) *string { return &p.Pool },
			"The name of the pool whose proxies carry the requests."),
		field("session", sessionForm(), func(p *Policy) *Session { return &p.Session },
			"How a route and its cookies are bound together."),
	}
}

func authForm() form[Auth] {
	return object[Auth]{
		keys: []key[Auth]{
			field("oauth2", optional(oauth2Form()), func(a *Auth) **OAuth2 { return &a.OAuth2 }, "A client-credentials grant."),
			field("login", optional(loginForm()), func(a *Auth) **Login { return &a.Login }, "A form to fill in. Its cookies belong to the whole source."),
		},
		needs: [][]string{{"oauth2", "login"}},
	}.form()
}

func oauth2Form() form[OAuth2] {
	return object[OAuth2]{
		keys: []key[OAuth2]{
			field("token_url", webURL(), func(o *OAuth2) *string { return &o.TokenURL }, "Where tokens are issued."),
			field("client_id", template(), func(o *OAuth2) *Template { return &o.ClientID }, "The client's id."),
			field("client_secret", template(), func(o *OAuth2) *Template { return &o.ClientSecret }, "The client's secret, best as ${NAME}."),
			field("scope", plainText(), func(o *OAuth2) *string { return &o.Scope }, "The scopes to ask for, separated by spaces."),
			field("params", named(parseTokenParam, template()), func(o *OAuth2) *map[string]Template { return &o.Params },
				"More fields for the token request, such as audience."),
		},
		needs: [][]string{{"token_url"}, {"client_id"}, {"client_secret"}},
	}.form()
}

func parseTokenParam(name string) (string, error) {
	if name == "client_id" || name == "client_secret" || name == "scope" {
		return "", errors.New("it belongs beside params, directly under oauth2")
	}
	return parseText(name)
}

var botName = regexp.MustCompile(`^[\w-]+$`)

func parseRobotsAgent(name string) (string, error) {
	if !botName.MatchString(name) {
		return "", errors.New("want the bot's name alone, such as pricebot: letters, digits, _ and -")
	}
	return name, nil
}

func loginForm() form[Login] {
	return object[Login]{
		keys: []key[Login]{
			field("url", webURL(), func(l *Login) *string { return &l.URL }, "The URL of the login form."),
			field("form", named(parseText, template()), func(l *Login) *map[string]Template { return &l.Form },
				"The form's fields, by name. Give a password as ${NAME}."),
		},
		needs: [][]string{{"url"}, {"form"}},
		check: func(n *node, l *Login) {
			if len(l.Form) == 0 {
				n.fail("form has no fields")
			}
		},
	}.form()
}

func sessionForm() form[Session] {
	return object[Session]{keys: []key[Session]{
		field("mode", choice(Rotating, Sticky), func(s *Session) *SessionMode { return &s.Mode },
			"With sticky, tasks keep to one route and its cookies. Unset, only a crawl or a listing does."),
		field("lifetime", duration().or("10m"), func(s *Session) *time.Duration { return &s.Lifetime },
			"How long a sticky session lasts."),
	}}.form()
}

func poolForm() form[Pool] {
	return object[Pool]{
		keys: []key[Pool]{
			field("proxies", list(proxyForm()), func(p *Pool) *[]Proxy { return &p.Proxies }, "The routes: each a URL, or a url with a location."),
			field("price", priceForm(), func(p *Pool) *Price { return &p.Price }, "What the pool costs, for reports."),
		},
		check: func(n *node, p *Pool) {
			if len(p.Proxies) == 0 {
				n.fail("a pool needs proxies")
			}
		},
	}.form()
}

func priceForm() form[Price] {
	return object[Price]{keys: []key[Price]{
		field("per_gb", price(), func(p *Price) *float64 { return &p.PerGB }, "The price of a gigabyte."),
		field("per_request", price(), func(p *Price) *float64 { return &p.PerRequest }, "The price of a request."),
	}}.form()
}

func proxyForm() form[Proxy] {
	address := single(jsonschema.Schema{Types: []string{"string"}}, parseProxy)
	long := object[Proxy]{
		keys: []key[Proxy]{
			field("url", address, func(p *Proxy) *Template { return &p.URL },
				"An http, https, socks5 or socks5h URL. Give a password as ${NAME}."),
			field("location", plainText(), func(p *Proxy) *string { return &p.Location },
				"Where its requests come from, such as de/berlin."),
		},
		needs: [][]string{{"url"}},
	}.form()
	return form[Proxy]{
		schema: jsonschema.Schema{AnyOf: []*jsonschema.Schema{&address.schema, &long.schema}},
		read: func(n *node, p *Proxy) {
			if n.kind == yaml.MappingNode {
				long.read(n, p)
			} else {
				address.read(n, &p.URL)
			}
		},
	}
}
