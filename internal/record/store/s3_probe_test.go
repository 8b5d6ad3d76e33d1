package store_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
)

func TestProbeNamesWhatAStoreDoesWithConditionalWrites(t *testing.T) {
	for _, manner := range []string{"", "ignores", "refuses"} {
		s := open(t, storetest.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
			if manner == "refuses" && r.Header.Get("If-None-Match") != "" {
				refuse(w, http.StatusNotImplemented, "NotImplemented")
				return
			}
			if manner == "ignores" {
				r.Header.Del("If-None-Match")
			}
			s3.ServeHTTP(w, r)
		}))
		if warning := store.Probe(t.Context(), s); !strings.Contains(warning, manner) || (warning == "") != (manner == "") {
			t.Errorf("of a store that %q, the probe says %q", manner, warning)
		}
		check(t, s.Create(t.Context(), "claim", []byte("first")))
		if err := s.Create(t.Context(), "claim", nil); !errors.Is(err, store.ErrExists) {
			t.Errorf("in a store that %q, a second Create got %v", manner, err)
		}
		wantObject(t, s, "claim", "first")
	}
}
