package redisconn

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

func TestParse(t *testing.T) {
	got, err := Parse("rediss+sentinel://heed:p%40ss@a,[::1]:7000/main/2?sentinel_password=other")
	o := got.options
	if err != nil || o.Username != "heed" || o.Password != "p@ss" || o.MasterName != "main" || o.DB != 2 || o.SentinelPassword != "other" ||
		o.TLSConfig == nil || !slices.Equal(o.Addrs, []string{"a:26379", "[::1]:7000"}) || got.String() != "rediss+sentinel://a,[::1]:7000/main/2" {
		t.Errorf("got %s, %+v, %v", got, o, err)
	}
}

func TestNoRefusalRepeatsAPassword(t *testing.T) {
	for _, raw := range []string{
		"localhost:secret", "redis://", "redis://user:secret", "redis://:sec/ret@host", "redis://:secret#@host", "redis://:secret@a,b",
		"redis://host/secret", "redis://host?password=secret", "redis://:secret@host?ca=file", "redis+sentinel://:secret@a,b",
	} {
		if _, err := Parse(raw); err == nil || strings.Contains(err.Error(), "sec") {
			t.Errorf("%s: got %v", raw, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("redis+sentinel://u:p@a,b:1/m/0?sentinel_username=u")
	f.Fuzz(func(t *testing.T, raw string) {
		if strings.HasPrefix(raw, "rediss") {
			return // it would read files
		}
		if got, err := Parse(raw); err == nil && len(got.options.Addrs) == 0 {
			t.Errorf("%q has no address", raw)
		}
	})
}

func open(t *testing.T, raw string) error {
	t.Helper()
	target, err := Parse(raw)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := Open(t.Context(), target)
	if err != nil {
		return err
	}
	if !conn.LocalIP().IsLoopback() {
		t.Errorf("the local address is %s", conn.LocalIP())
	}
	return conn.Close()
}

func TestRedisAsItIsReallyRun(t *testing.T) {
	for name, c := range map[string]struct{ settings, user, refusal string }{
		"password":          {"--requirepass secret", ":secret@", ""},
		"wrong password":    {"--requirepass other", ":secret@", "WRONGPASS"},
		"user with no INFO": {"--requirepass other --user heed on >secret ~* &* +@all -info -config", "heed:secret@", ""},
		"evicting":          {"--maxmemory-policy allkeys-lru", "", "noeviction"},
	} {
		t.Run(name, func(t *testing.T) {
			addr := testkit.FreeAddr(t)
			testkit.StartRedis(t, addr, strings.Fields(c.settings)...)
			err := open(t, "redis://"+c.user+addr)
			if (err == nil) != (c.refusal == "") || err != nil && (!strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "secret")) {
				t.Errorf("got %v, want a refusal saying %q", err, c.refusal)
			}
		})
	}
	for info, want := range map[string]string{
		"cluster_enabled:1\r\n": "Cluster", "role:slave\r\n": "a replica",
		"redis_mode:sentinel\r\n": "a Sentinel", "server_mode:sentinel\r\n": "a Sentinel",
	} {
		if err := unfit(info); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", info, err)
		}
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	cert, addr := save("CERTIFICATE", lender.Certificate().Raw), testkit.FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	testkit.StartRedis(t, addr, "--port", "0", "--tls-port", port, "--tls-auth-clients", "no",
		"--tls-cert-file", cert, "--tls-key-file", save("PRIVATE KEY", key))
	if err := open(t, "rediss://"+addr+"?ca="+cert); err != nil {
		t.Error(err)
	}
}
