package store_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/record/store/storetest"
)

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused</Message></Error>", code)
}

// onFirstPut opens a store whose first write of the key "k" is handled by first.
func onFirstPut(t *testing.T, first func(http.ResponseWriter, *http.Request, http.Handler)) store.Store {
	var done atomic.Bool
	return open(t, storetest.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/k") && !done.Swap(true) {
			first(w, r, s3)
		} else {
			s3.ServeHTTP(w, r)
		}
	}))
}

func TestS3Full(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		full   bool
	}{{507, "XMinioStorageFull", true}, {400, "XMinioAdminBucketQuotaExceeded", true}, {403, "QuotaExceeded", true}, {403, "AccessDenied", false}} {
		s := onFirstPut(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuse(w, c.status, c.code) })
		err := store.PutBytes(t.Context(), s, "k", []byte("x"))
		if err == nil || store.Full(err) != c.full || !strings.Contains(err.Error(), "s3://bucket/some/prefix/k") {
			t.Errorf("%s: %v; want an error that names the object, and full = %t", c.code, err, c.full)
		}
		put(t, s, "k", "room again")
	}
}

func TestS3CreateRidesOutHiccups(t *testing.T) {
	for name, hiccup := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"the answer is lost": func(_ http.ResponseWriter, r *http.Request, s3 http.Handler) {
			s3.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		},
		"a rival's write is under way": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			refuse(w, http.StatusConflict, "ConditionalRequestConflict")
		},
		"the server is busy": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			refuse(w, http.StatusServiceUnavailable, "SlowDown")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := onFirstPut(t, hiccup)
			check(t, s.Create(t.Context(), "k", []byte("mine")))
			wantObject(t, s, "k", "mine")
		})
	}
}

func TestS3CreateLosesARace(t *testing.T) {
	var s store.Store
	s = onFirstPut(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if err := s.Create(r.Context(), "k", []byte("rival's")); err != nil {
			t.Error(err)
		}
		s3.ServeHTTP(w, r)
	})
	if err := s.Create(t.Context(), "k", []byte("mine")); !errors.Is(err, store.ErrExists) {
		t.Errorf("%v, want ErrExists", err)
	}
	wantObject(t, s, "k", "rival's")
}

func TestS3PagesThroughListings(t *testing.T) {
	s := open(t, storetest.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.URL.Query().Has("list-type") {
			r.URL.RawQuery += "&max-keys=2"
		}
		s3.ServeHTTP(w, r)
	}))
	keys := []string{"j/1", "j/2", "j/3", "j/4", "j/5"}
	for _, key := range keys {
		put(t, s, key, "x")
	}
	wantKeys(t, s, "j/", keys...)
	check(t, s.DeleteAll(t.Context(), "j/"))
	wantKeys(t, s, "j/")
}

func TestS3MissingBucket(t *testing.T) {
	_, err := store.Open(t.Context(), strings.Replace(storetest.S3(t, nil), "bucket", "absent", 1))
	if err == nil || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), "s3://absent/") {
		t.Errorf("%v; want an error that names the bucket, and is not about one object", err)
	}
}

func TestS3BehindAProxyThatHasLostIt(t *testing.T) {
	var lost atomic.Bool
	s := open(t, storetest.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if lost.Load() {
			s3 = http.NotFoundHandler()
		}
		s3.ServeHTTP(w, r)
	}))
	put(t, s, "k", "x")
	lost.Store(true)
	_, reading := store.ReadAll(t.Context(), s, "k")
	for _, err := range []error{reading, s.Delete(t.Context(), "k"), store.PutBytes(t.Context(), s, "k", nil)} {
		if err == nil || errors.Is(err, store.ErrNotFound) || strings.Contains(err.Error(), "key") {
			t.Errorf("%v; want an error that is not about one object", err)
		}
	}
}

func TestS3ThatIgnoresRanges(t *testing.T) {
	s := open(t, storetest.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		r.Header.Del("Range")
		s3.ServeHTTP(w, r)
	}))
	put(t, s, "k", "firstsecondthird")
	for offset, want := range map[int64]string{5: "second", 99: ""} {
		r, err := s.GetRange(t.Context(), "k", offset, 6)
		check(t, err)
		got, err := io.ReadAll(r)
		if check(t, errors.Join(err, r.Close())); string(got) != want {
			t.Errorf("at %d: got %q, want %q", offset, got, want)
		}
	}
}

func TestS3Credentials(t *testing.T) {
	var signature atomic.Pointer[string]
	url := storetest.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		signature.Store(new(r.Header.Get("Authorization")))
		s3.ServeHTTP(w, r)
	}) + "&region=eu-north-1"
	wantKey := func(key string) {
		t.Helper()
		open(t, url)
		if got := *signature.Load(); !strings.Contains(got, "Credential="+key+"/") || !strings.Contains(got, "/eu-north-1/") {
			t.Errorf("signed with %q, want the key %s and the URL's region", got, key)
		}
	}
	wantKey("dummy")

	storetest.NoCredentials(t)
	if _, err := store.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "AWS_ACCESS_KEY_ID") {
		t.Errorf("with no credentials: %v", err)
	}

	role := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"AccessKeyId":"role","SecretAccessKey":"dummy","Expiration":"2100-01-01T00:00:00Z"}`)
	}))
	defer role.Close()
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", role.URL)
	wantKey("role")

	file := filepath.Join(t.TempDir(), "credentials")
	check(t, os.WriteFile(file, []byte("[work]\naws_access_key_id = filed\naws_secret_access_key = dummy\n"), 0o600))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	t.Setenv("AWS_PROFILE", "work")
	wantKey("filed")

	t.Setenv("AWS_PROFILE", "wrok")
	if _, err := store.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "AWS_PROFILE") {
		t.Errorf("with a mistyped profile and a role to fall back on: %v", err)
	}
}
