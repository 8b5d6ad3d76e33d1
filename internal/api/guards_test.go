package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
)

// guarded serves the routes that need no leader, over a store with two jobs.
func guarded(t *testing.T, tokens *Tokens) func(method, url string, header ...string) *httptest.ResponseRecorder {
	t.Helper()
	s, err := store.OpenFolder(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for key, text := range map[string]string{"jobs/a/packs/1": "0123456789", "jobs/b/packs/1": "secret"} {
		if err := store.PutBytes(t.Context(), s, key, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	handler := New(Options{Scheduler: &scheduler.Scheduler{}, Store: s, Tokens: tokens, Log: slog.New(slog.DiscardHandler)})
	return func(method, url string, header ...string) *httptest.ResponseRecorder {
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, url, nil)
		for i := 0; i < len(header); i += 2 {
			r.Header.Set(header[i], header[i+1])
		}
		handler.ServeHTTP(w, r)
		return w
	}
}

func TestTokensCanBeRotated(t *testing.T) {
	tokens := &Tokens{}
	ask := guarded(t, tokens)
	want := func(authorization string, code int) {
		t.Helper()
		if got := ask("GET", "http://fleet.example/v1/store", "Authorization", authorization).Code; got != code {
			t.Errorf("%q: got %d, want %d", authorization, got, code)
		}
	}
	if err := tokens.Set("old, new\n"); err != nil {
		t.Fatal(err)
	}
	want("Bearer old", 200)
	want("bearer new", 200)
	for _, wrong := range []string{"", "Bearer", "Bearer ", "Bearer ol", "Bearer old, new", "Basic old", "old"} {
		want(wrong, 401)
	}
	if tokens.Set("new") != nil || tokens.Set(" ,\n") == nil {
		t.Error("want one token accepted, and none refused")
	}
	want("Bearer old", 401)
	want("Bearer new", 200)
}

func TestAReadTokenChangesNothingAndSeesNoTasksHeaders(t *testing.T) {
	tokens := &Tokens{}
	if tokens.Set("full") != nil || tokens.SetRead("look") != nil {
		t.Fatal("the tokens were refused")
	}
	ask := guarded(t, tokens)
	requests := map[string]int{"GET /v1/store": 200, "GET /v1/jobs/a/objects": 200, "GET /v1/jobs/a/objects/packs/1": 200}
	for _, key := range []string{"input/1", "journal/1", "job.json", "earlier/i/0", "input%2F1"} {
		requests["GET /v1/jobs/a/objects/"+key] = 403
	}
	requests["GET /v1/jobs/a/objects/packs%2F..%2Finput%2F1"] = 400
	for _, route := range (&server{Options{Scheduler: &scheduler.Scheduler{}}}).routes() {
		if !strings.HasPrefix(route.pattern, "GET ") {
			requests[strings.NewReplacer("{", "", "}", "").Replace(route.pattern)] = 403
		}
	}
	for request, want := range requests {
		method, path, _ := strings.Cut(request, " ")
		if got := ask(method, "http://fleet.example"+path, "Authorization", "Bearer look"); got.Code != want {
			t.Errorf("%s: got %d and %s, want %d", request, got.Code, got.Body, want)
		}
	}
}

func TestWithNoTokenWebPagesAreTurnedAway(t *testing.T) {
	ask := guarded(t, &Tokens{})
	for host, want := range map[string]int{"localhost:8080": 200, "127.0.0.1": 200, "[::1]:8080": 200, "page.example": 403} {
		if got := ask("GET", "http://"+host+"/v1/store").Code; got != want {
			t.Errorf("%s: got %d, want %d", host, got, want)
		}
	}
	if got := ask("POST", "http://localhost/v1/jobs", "Sec-Fetch-Site", "cross-site").Code; got != http.StatusForbidden {
		t.Errorf("from another site: got %d", got)
	}
}

func TestObjectsStayWithinTheirJob(t *testing.T) {
	ask := guarded(t, &Tokens{})
	for path, want := range map[string]string{
		"a/objects":                               `{"key":"packs/1","size":10}`,
		"a/objects/packs/1":                       "0123456789",
		"a/objects/packs%2F1?offset=2&length=3":   "234",
		"a/objects/packs/1?offset=8":              "89",
		"a/objects/packs/1?offset=-1":             `{"code":"invalid"`,
		"a/objects/packs/2":                       `{"code":"no_object"`,
		"a/objects/%2E%2E%2Fb%2Fpacks%2F1":        `{"code":"invalid_key"`,
		"a/objects?prefix=../b/":                  `{"code":"invalid_key"`,
		"a%2F%2E%2E%2Fb/objects/packs/1?length=6": `{"code":"invalid"`,
	} {
		if got := ask("GET", "http://localhost/v1/jobs/"+path).Body.String(); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
