package dashboard

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/ui/view"
)

// access says what a request may do.
func (s *server) access(r *http.Request) api.Access {
	_, password, _ := r.BasicAuth()
	if s.Tokens.Empty() && api.NamesLoopback(r) {
		return api.FullAccess
	}
	return s.Tokens.Access(password)
}

// turnAway answers a request that has no access.
func (s *server) turnAway(w http.ResponseWriter) {
	if s.Tokens.Empty() {
		http.Error(w, "With no token set, the dashboard answers only as localhost or a loopback address.", http.StatusForbidden)
		return
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="heed", charset="UTF-8"`)
	http.Error(w, "Give any user name, and a token from HEED_TOKEN or HEED_READ_TOKEN as the password.", http.StatusUnauthorized)
}

// commands names the fleet by the address that the reader came to. A proxy's word for that is taken on
// trust, since it shows only in the answer to the same request.
func (s *server) commands(r *http.Request) view.Commands {
	if s.Dir != "" {
		return view.Commands{Dir: s.Dir}
	}
	forwarded := func(header string) string {
		first, _, _ := strings.Cut(r.Header.Get(header), ",")
		return strings.TrimSpace(first)
	}
	scheme := "http://"
	if r.TLS != nil || forwarded("X-Forwarded-Proto") == "https" {
		scheme = "https://"
	}
	return view.Commands{Server: scheme + cmp.Or(forwarded("X-Forwarded-Host"), r.Host)}
}
