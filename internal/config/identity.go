package config

import "time"

// Auth is a source's credential. Exactly one field is set.
type Auth struct {
	OAuth2 *OAuth2
	Login  *Login
}

// OAuth2 is a client-credentials grant.
type OAuth2 struct {
	TokenURL               string
	ClientID, ClientSecret Template
	// Scope is a list separated by spaces, or "".
	Scope string
	// Params are more fields of the token request, such as an audience.
	Params map[string]Template
}

// Login is a form to fill in. Its cookies belong to the whole source.
type Login struct {
	URL  string
	Form map[string]Template
}

// SessionMode says whether tasks keep to one session.
type SessionMode string

// The session modes.
const (
	Rotating SessionMode = "rotating"
	Sticky   SessionMode = "sticky"
	// PerListing gives each listing a session of its own. No config can name it.
	PerListing SessionMode = "per listing"
)

// Session says how a route and its cookies are bound together.
type Session struct {
	// Mode is "" unless it is written out. See [Policy.SessionMode].
	Mode SessionMode
	// Lifetime ends a sticky session. It is always above zero.
	Lifetime time.Duration
}

// SessionMode returns the mode in force. Unless one is written out, a crawl or a listing keeps its
// cookies: without them, sites put session ids in their links and forget a search.
func (p *Policy) SessionMode() SessionMode {
	switch {
	case p.Session.Mode != "":
		return p.Session.Mode
	case p.Follows():
		return Sticky
	case p.Any(func(r *Rules) bool { return r.Paginate != nil }):
		return PerListing
	}
	return Rotating
}

// Pool is a set of routes.
type Pool struct {
	// Proxies is never empty.
	Proxies []Proxy
	Price   Price
}

// Proxy is one route.
type Proxy struct {
	// Name is safe to show, and unique within the config: "office/proxy-a:3128".
	Name string
	// URL may hold a password. [Proxy.Resolve] turns it into an address.
	URL Template
	// Location is where its requests come from, such as "de/berlin", or "".
	Location string
}

// Price is what a pool costs, for reports.
type Price struct {
	PerGB, PerRequest float64
}
