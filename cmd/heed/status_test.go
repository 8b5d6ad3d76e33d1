package main

import (
	"strings"
	"testing"

	"github.com/heed/heed/internal/exit"
	"github.com/heed/heed/internal/status"
)

func TestStatusSaysThatAJobIsUnsealed(t *testing.T) {
	for _, receiving := range []bool{true, false} {
		var out strings.Builder
		cmd := statusCommand()
		cmd.SetOut(&out)
		err := showJob(cmd, status.Job{Name: "nightly", State: status.Running, Receiving: receiving})
		if err != nil || strings.Contains(out.String(), "not sealed") != receiving {
			t.Errorf("receiving %t: got %q, %v", receiving, &out, err)
		}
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
