package classify_test

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/heed/heed/pkg/classify"
)

type failure struct {
	class  classify.Class
	scope  classify.Scope
	code   string
	unsent bool
}

func checkError(t *testing.T, err error, want failure) {
	t.Helper()
	v := classify.JudgeError(err)
	if got := (failure{v.Class, v.Scope, v.Code, v.NotActedOn}); got != want {
		t.Errorf("%v: got %+v, want %+v", err, got, want)
	}
	if strings.Contains(v.Reason, "hush") {
		t.Errorf("the reason gives the URL away: %s", v.Reason)
	}
}

func TestErrorsByType(t *testing.T) {
	refused := errors.New("connection refused")
	for err, want := range map[error]failure{
		&net.OpError{Op: "dial", Err: refused}:                                   {classify.Transport, classify.ScopeSource, classify.CodeConnect, true},
		&net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}:                    {classify.Transport, classify.ScopeSource, classify.CodeConnect, true},
		&net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true}}:           {classify.Transport, classify.ScopeSource, classify.CodeDNS, true},
		&net.OpError{Op: "dial", Err: &net.DNSError{Err: "dial udp: no route"}}:  {classify.Transport, classify.ScopeWorker, classify.CodeNoNetwork, true},
		&net.OpError{Op: "dial", Err: &net.AddrError{Err: "invalid port"}}:       {classify.Permanent, classify.ScopeRequest, classify.CodeBadURL, true},
		&net.OpError{Op: "proxyconnect", Err: refused}:                           {classify.Route, classify.ScopeRoute, classify.CodeProxy, true},
		&net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}:                    {classify.Transport, classify.ScopeRequest, classify.CodeTimeout, false},
		&net.OpError{Op: "remote error", Err: errors.New("handshake failure")}:   {classify.Transport, classify.ScopeRequest, classify.CodeTLS, false},
		&url.Error{Op: "parse", URL: "/?key=hush", Err: errors.New("bad space")}: {classify.Permanent, classify.ScopeRequest, classify.CodeBadURL, true},
		fmt.Errorf("unpack: %w", gzip.ErrChecksum):                               {classify.Corrupt, classify.ScopeRequest, classify.CodeCutBody, false},
		context.DeadlineExceeded:                                                 {classify.Transport, classify.ScopeRequest, classify.CodeTimeout, false},
		context.Canceled:                                                         {classify.Transport, classify.ScopeWorker, classify.CodeCancelled, false},
		errors.New("timeout, says the text"):                                     {classify.Transport, classify.ScopeRequest, classify.CodeTransport, false},
		nil:                                                                      {class: classify.OK},
	} {
		checkError(t, err, want)
	}
}

func TestErrorsFromRealServers(t *testing.T) {
	serve := func(start func(*httptest.Server)) string {
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/drop" {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "ten bytes.")
		}))
		s.Config.ErrorLog = log.New(io.Discard, "", 0)
		start(s)
		t.Cleanup(s.Close)
		return s.URL
	}
	plain, secure := serve((*httptest.Server).Start), serve((*httptest.Server).StartTLS)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

	for target, want := range map[string]failure{
		plain + "/drop": {classify.Transport, classify.ScopeRequest, classify.CodeReset, false},
		plain + "/cut":  {classify.Corrupt, classify.ScopeRequest, classify.CodeCutBody, false},
		secure + "/":    {classify.Permanent, classify.ScopeSource, classify.CodeCertificate, true},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, target+"?key=hush", nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := client.Do(request)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			_ = response.Body.Close()
		}
		checkError(t, err, want)
	}
}
