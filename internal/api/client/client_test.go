package client_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/heed/heed/internal/api/client"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
)

func connect(t *testing.T, server string) *client.Client {
	t.Helper()
	c, err := client.New(server, "first, second")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestOnlyASchedulerThatHasAnsweredIsWaitedFor(t *testing.T) {
	if _, err := connect(t, testkit.FreeAddr(t)).Job(t.Context(), "a"); err == nil || errors.Is(err, scheduler.ErrNotLeading) {
		t.Errorf("nothing there: got %v", err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer first" {
			t.Errorf("sent %q", got)
		}
		_, _ = io.WriteString(w, `{"name":"a"}`)
	}))
	c := connect(t, server.URL)
	if _, err := c.Job(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	server.Close()
	if _, err := c.Job(t.Context(), "a"); !errors.Is(err, scheduler.ErrNotLeading) {
		t.Errorf("gone: got %v", err)
	}
}

func TestAnAnswerCutShortIsNoAnswer(t *testing.T) {
	c := connect(t, testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"key":"job.json"}`+"\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}).URL)
	if _, err := store.ReadAll(t.Context(), c, "jobs/a/job.json"); !errors.Is(err, scheduler.ErrNotLeading) {
		t.Errorf("an object: got %v", err)
	}
	var last error
	for _, err := range c.List(t.Context(), "jobs/a/") {
		last = err
	}
	if !errors.Is(last, scheduler.ErrNotLeading) {
		t.Errorf("a list: got %v", last)
	}
}

func TestAnotherKindOfServerIsNamedAsSuch(t *testing.T) {
	_, err := connect(t, testkit.NewSite(t, http.NotFound).URL).Job(t.Context(), "a")
	if err == nil || errors.Is(err, scheduler.ErrNoJob) || !strings.Contains(err.Error(), "not how a heed scheduler answers") {
		t.Errorf("got %v", err)
	}
}

func TestABadAddressIsRefusedWithoutBeingRepeated(t *testing.T) {
	for _, server := range []string{"redis://localhost", "http://", "http://user:secret@localhost", "http://localhost?secret"} {
		if _, err := client.New(server, ""); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", server, err)
		}
	}
}
