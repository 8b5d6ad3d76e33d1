//go:build unix

package main

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/testkit"
)

func TestProxyRunsACommandOverHTTPS(t *testing.T) {
	curl, certificate := testkit.Need(t, "curl"), testkit.NewCertificate(t)
	site := testkit.NewTLSSite(t, certificate, nil)
	u := newUser(t, "SSL_CERT_FILE="+certificate.File, "no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1")
	u.write("fetch.sh", curl+" -fsSi "+site.URL+"/lamp", "exit 7")
	u.run("heed proxy --rate 50/s -- sh fetch.sh", 7, "Heed-Class: ok", "<h1>/lamp</h1>", strings.TrimPrefix(site.URL, "https://"), "1 ok")
	if _, err := os.Stat(u.path("state/proxy")); err == nil {
		t.Error("a command's authority was written down")
	}
}

func TestProxyPassesASignalOn(t *testing.T) {
	u := newUser(t)
	u.write("wait.sh", "echo started", "exec sleep 600")
	p := u.start("heed proxy sh -e wait.sh")
	p.WaitOutput("started")
	p.Signal(syscall.SIGTERM)
	u.ends(p, 128+exit.Code(syscall.SIGTERM), "No request came through the proxy")
}

func TestProxyServesUntilItIsStopped(t *testing.T) {
	curl, certificate := testkit.Need(t, "curl"), testkit.NewCertificate(t)
	site, address := testkit.NewTLSSite(t, certificate, nil), testkit.FreeAddr(t)
	u := newUser(t, "SSL_CERT_FILE="+certificate.File)
	p := u.start("heed proxy --rate 50/s --listen " + address)
	p.WaitOutput(".pem")
	authority := regexp.MustCompile(`/\S+\.pem`).FindString(p.Output())

	client := testkit.Start(t, curl, "-fsS", "--noproxy", "", "--proxy", address, "--cacert", authority, site.URL+"/lamp")
	u.ends(client, exit.OK, "<h1>/lamp</h1>")
	p.Signal(os.Interrupt)
	u.ends(p, exit.OK, "1 ok")
}

func TestProxySharesAFleetsLimits(t *testing.T) {
	curl, site, address := testkit.Need(t, "curl"), newSite(t), testkit.FreeAddr(t)
	u := newUser(t, "HEED_TOKEN=secret", "HEED_SERVER=http://"+address, "HEED_REDIS=redis://"+testkit.Redis(t), "HEED_STORE=file://"+t.TempDir())
	u.write("heed.yaml", "defaults: {rate: 50/s, robots: ignore}")
	u.start("scheduler --config heed.yaml --listen " + address).WaitOutput("leading")

	u.run("heed proxy "+curl+" -si "+site.URL+"/busy", exit.OK, " 429", "1 throttled")
	u.run("heed proxy "+curl+" -si "+site.URL+"/lamp", exit.OK, " 429", "Heed-Code: paused")
	u.run("heed proxy --rate 1/s true", exit.BadUsage, "do not go with --server")
	u.run("heed proxy --max-body 1GiB true", exit.BadUsage, "--max-body do not go with --server")
	if site.Count("/lamp") != 0 {
		t.Error("the second proxy did not keep the first one's pause")
	}
}

func TestProxyRefusesBadUsage(t *testing.T) {
	u := newUser(t)
	u.run("heed proxy --listen 0.0.0.0:0", exit.BadUsage, "needs a token")
	u.run("heed proxy --listen nowhere", exit.BadUsage, "--listen")
	u.run("heed proxy -- no-such-program", exit.BadUsage, "no-such-program")
}
