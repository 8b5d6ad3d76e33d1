package store

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"
)

func TestS3ThatStallsIsDown(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "dummy")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			_, _ = io.WriteString(w, "the first half")
			_ = http.NewResponseController(w).Flush()
		}
		<-t.Context().Done()
	}))
	t.Cleanup(server.Close)
	client, err := s3Address{host: server.Listener.Addr().String(), region: "r1"}.connect(50 * time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	b := bucket{client: client, name: "bucket"}
	if _, err := ReadAll(t.Context(), b, "k"); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a body that stops: %v", err)
	}
	if err := PutBytes(t.Context(), b, "k", []byte("x")); !errors.Is(err, os.ErrDeadlineExceeded) || Full(err) {
		t.Errorf("a write with no answer: %v", err)
	}
}
