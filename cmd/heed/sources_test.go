package main

import (
	"strings"
	"testing"

	"github.com/heed/heed/internal/base/exit"
)

func TestSourcesShowsHowALocalRunTreatedThem(t *testing.T) {
	u, named, plain := newUser(t), newSite(t), newSite(t)
	u.write("heed.yaml", "sources: {shop: {hosts: ['"+hostOf(named)+"'], rate: 33/s, concurrency: 3, volume: 500/2d}}")
	u.run("heed run "+named.URL+"/busy "+plain.URL+" --config heed.yaml --rate 77/s", exit.Deferred)

	u.run("heed sources shop", exit.OK, "33/s", "6.6/s", "of 3", "of 500/2d", "shop is waiting", "CHANGE", "HTTP 429")
	u.run("heed sources --json "+hostOf(plain), exit.OK, `"ceiling": 77`)
	u.write("next.yaml", "sources: {shop: {hosts: ['"+hostOf(named)+"'], rate: 9/s}}")
	u.run("heed source pause shop --config next.yaml", exit.OK)
	u.run("heed sources shop --config next.yaml", exit.OK, "9/s", "HTTP 429", "operator")

	u.run("heed source resume shop", exit.OK)
	if out := u.run("heed sources", exit.OK, "33/s", "77/s"); strings.Contains(out, "operator") || strings.Contains(out, "defaults") {
		t.Errorf("got:\n%s", out)
	}
	u.run("heed source pause unheard.example", exit.OK)
	u.run("heed sources", exit.OK, "limits of unheard.example, so the defaults")
}
