package dashboard

import (
	"net/http"

	"github.com/heed/heed/internal/api"
)

// admit answers a request that may not go on, and reports whether it may.
func (s *server) admit(w http.ResponseWriter, r *http.Request) bool {
	if s.Tokens.Empty() {
		if api.NamesLoopback(r) {
			return true
		}
		http.Error(w, "With no token set, the dashboard answers only as localhost or a loopback address.", http.StatusForbidden)
		return false
	}
	if _, password, _ := r.BasicAuth(); s.Tokens.Accepts(password) {
		return true
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="heed", charset="UTF-8"`)
	http.Error(w, "Give any user name, and HEED_TOKEN as the password.", http.StatusUnauthorized)
	return false
}
