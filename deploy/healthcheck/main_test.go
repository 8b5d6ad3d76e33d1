package main

import (
	"net/http"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

func TestOnlyA200IsHealthy(t *testing.T) {
	site := testkit.NewSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	if err := check([]string{site.URL + "/healthz"}); err != nil {
		t.Errorf("a 200: %v", err)
	}
	for name, args := range map[string][]string{
		"a 503":     {site.URL + "/readyz"},
		"no server": {"http://" + testkit.FreeAddr(t)},
		"no URL":    nil,
	} {
		if check(args) == nil {
			t.Errorf("%s passed", name)
		}
	}
}
