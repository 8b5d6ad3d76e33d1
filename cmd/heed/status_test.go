package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
)

func TestStatusSaysThatAJobIsUnsealed(t *testing.T) {
	for _, receiving := range []bool{true, false} {
		var out strings.Builder
		cmd := statusCommand()
		cmd.SetOut(&out)
		err := showJob(cmd, status.Job{Name: "nightly", State: status.Running, Receiving: receiving})
		if err != nil || strings.Contains(out.String(), "has not arrived") != receiving {
			t.Errorf("receiving %t: got %q, %v", receiving, &out, err)
		}
	}
}

func TestASourcesBacklogCountsItsRetries(t *testing.T) {
	if table := sourceTable([]status.Source{{Name: "shop", Backlog: 40, Retrying: 2}}, time.Now()); !strings.HasSuffix(table, " 42\n") {
		t.Errorf("got:\n%s", table)
	}
}

func TestPausingAnUnknownSourceWarns(t *testing.T) {
	const warning = "is not in the config"
	u := newOperator(t)
	u.run("heed source pause nosuch", exit.OK, warning, "nosuch is paused")
	u.write("local.yaml", "sources: {shop: {hosts: [shop.example]}}")
	u.run("heed source pause shpo --config local.yaml --server=", exit.OK, warning, "shpo is paused")
	if out := u.run("heed source pause shop --config local.yaml --server=", exit.OK); strings.Contains(out, warning) {
		t.Error(out)
	}
}

func TestVerbsWaitForALeader(t *testing.T) {
	u := newUser(t)
	var calls atomic.Int32
	fleet := testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) <= 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
			sendAs(w, "application/json", `{"code":"unavailable","message":"no scheduler is leading yet"}`)
			return
		}
		sendAs(w, "application/json", `{"name":"nightly","state":"running"}`)
	})
	u.run("heed status nightly --server "+fleet.URL, exit.OK, "nightly is running")
	calls.Store(0)
	u.run("heed source resume shop --server "+fleet.URL, exit.OK, "shop is resumed")
}
