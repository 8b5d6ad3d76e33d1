package testkit_test

import (
	"bufio"
	"net"
	"net/http"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

func TestRedisCanBeReplacedOnItsAddress(t *testing.T) {
	addr := testkit.FreeAddr(t)
	testkit.StartRedis(t, addr).Kill()
	testkit.StartRedis(t, addr).WaitListening(addr)

	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		t.Fatal(err)
	}
	if reply, err := bufio.NewReader(conn).ReadString('\n'); reply != "+PONG\r\n" {
		t.Errorf("PING gave %q, %v", reply, err)
	}
}

func TestProcessReportsCodeAndOutput(t *testing.T) {
	p := testkit.Start(t, testkit.Need(t, "sh"), "-c", "echo out; echo err >&2; exit 3")
	if code := p.Wait(); code != 3 || p.Output() != "out\nerr\n" {
		t.Errorf("exit code %d, output %q", code, p.Output())
	}
}

func TestSiteLogsHits(t *testing.T) {
	site := testkit.NewSite(t, nil)
	for _, url := range site.URLs("/item?n=", 2) {
		response, err := http.Get(url)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}
	if hits := site.Hits(); site.Count("/item") != 2 || hits[1].Query != "n=1" {
		t.Errorf("hits: %v", hits)
	}
}
