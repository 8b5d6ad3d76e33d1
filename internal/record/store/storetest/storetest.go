// Package storetest gives tests real stores, and ways to make them fail.
package storetest

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/heed/heed/internal/record/store"
)

// Folder opens a new store in a temporary folder.
func Folder(t testing.TB) store.Store {
	t.Helper()
	s, err := store.OpenFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// S3 serves an empty bucket on loopback, and returns the URL of a store in it. Each request
// goes through via, if that is not nil. The test's AWS variables become dummies.
func S3(t testing.TB, via func(w http.ResponseWriter, r *http.Request, s3 http.Handler)) string {
	t.Helper()
	NoCredentials(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "dummy")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
	backend := s3mem.New()
	if err := backend.CreateBucket("bucket"); err != nil {
		t.Fatal(err)
	}
	s3 := gofakes3.New(backend).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if via == nil {
			s3.ServeHTTP(w, r)
		} else {
			via(w, r, s3)
		}
	}))
	t.Cleanup(server.Close)
	return "s3://bucket/some/prefix?endpoint=" + server.URL
}

// NoCredentials hides the machine's AWS credentials from the test, and keeps it from asking for a role.
func NoCredentials(t testing.TB) {
	for _, name := range []string{
		"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE",
		"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
	} {
		t.Setenv(name, "")
	}
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", missing)
	t.Setenv("AWS_CONFIG_FILE", missing)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// Faulty is a Store whose changes go through a hook.
type Faulty struct {
	store.Store
	// Hook is given the key or prefix of each Put, Delete and DeleteAll.
	// It calls do, or not, and returns what the caller is to be told.
	Hook func(key string, do func() error) error
}

// Put implements store.Store.
func (f Faulty) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	return f.Hook(key, func() error { return f.Store.Put(ctx, key, r, size) })
}

// Delete implements store.Store.
func (f Faulty) Delete(ctx context.Context, key string) error {
	return f.Hook(key, func() error { return f.Store.Delete(ctx, key) })
}

// DeleteAll implements store.Store.
func (f Faulty) DeleteAll(ctx context.Context, prefix string) error {
	return f.Hook(prefix, func() error { return f.Store.DeleteAll(ctx, prefix) })
}

// Files returns what each file under dir holds, by its slash-separated name.
func Files(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

const childVariable = "HEED_TEST_CHILD"

// Child returns a command that runs the top-level test t again, where InChild gives it arg.
func Child(t testing.TB, arg string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childVariable+"="+arg)
	return cmd
}

// InChild reports whether Child started this process, and with what.
func InChild() (arg string, ok bool) { return os.LookupEnv(childVariable) }
