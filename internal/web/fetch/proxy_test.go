package fetch

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/base/failure"
	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/pkg/classify"
)

// proxyExit is the address that the proxies connect from.
const proxyExit = "127.0.0.9"

func startTinyproxy(t *testing.T) string {
	address, file := testkit.FreeAddr(t), filepath.Join(t.TempDir(), "tinyproxy.conf")
	host, port, _ := net.SplitHostPort(address)
	settings := fmt.Sprintf("Listen %s\nPort %s\nBind %s\nBasicAuth ann secret\nMaxClients 20\nTimeout 60\n", host, port, proxyExit)
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	testkit.Start(t, testkit.Need(t, "tinyproxy"), "-d", "-c", file).WaitListening(address)
	return address
}

func startMicrosocks(t *testing.T) string {
	address := testkit.FreeAddr(t)
	host, port, _ := net.SplitHostPort(address)
	testkit.Start(t, testkit.Need(t, "microsocks"), "-i", host, "-p", port, "-b", proxyExit, "-u", "ann", "-P", "secret").WaitListening(address)
	return address
}

// behindTLS puts TLS, which c trusts, in front of a proxy.
func behindTLS(t *testing.T, c *Client, address string) string {
	settings := newOrigin(t, servePage).secure(c, false).TLS
	return listen(t, func(plain net.Conn) {
		back, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		front := tls.Server(plain, settings)
		go func() {
			_, _ = io.Copy(back, front)
			_ = back.Close()
		}()
		_, _ = io.Copy(front, back)
	})
}

func via(proxy *url.URL, address string) Request {
	return Request{URL: address, Guard: loopback, Proxy: proxy}
}

func TestRealProxies(t *testing.T) {
	tellExit := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/broken" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		exit, _, _ := net.SplitHostPort(r.RemoteAddr)
		_, _ = io.WriteString(w, exit+r.Header.Get("Proxy-Authorization"))
	}
	for scheme, start := range map[string]func(*testing.T) string{"http": startTinyproxy, "https": startTinyproxy, "socks5": startMicrosocks} {
		t.Run(scheme, func(t *testing.T) {
			address := start(t)
			eachProtocol(t, tellExit, func(t *testing.T, c *Client, o *origin) {
				good := url.URL{Scheme: scheme, Host: address, User: url.UserPassword("ann", "secret")}
				if scheme == "https" {
					good.Host = behindTLS(t, c, address)
				}
				wantBody(t, c, get(o.URL), "127.0.0.1")
				wantBody(t, c, via(&good, o.URL), proxyExit)
				wantBody(t, c, via(&good, o.URL+"/broken"), proxyExit)

				wrong, anonymous, dead := good, good, good
				wrong.User, anonymous.User, dead.Host = url.UserPassword("ann", "secret2"), nil, testkit.FreeAddr(t)
				for proxy, says := range map[*url.URL]string{&wrong: "password", &anonymous: "password", &dead: "refused"} {
					v := wantFailure(t, c, via(proxy, o.URL), classify.Route, classify.CodeProxy)
					if !v.NotActedOn || !strings.Contains(v.Reason, says) || strings.Contains(v.Reason, "secret") {
						t.Errorf("got %+v, want it to say %q", v, says)
					}
				}
				deadOrigin := mustParse(t, o.URL).Scheme + "://" + testkit.FreeAddr(t)
				wantFailure(t, c, via(&good, deadOrigin), classify.Transport, classify.CodeConnect)

				tunnel, err := c.Dial(t.Context(), loopback, &good, listen(t, func(c net.Conn) { _, _ = io.CopyN(c, c, 4) }))
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = tunnel.Close() }()
				if echo, err := ask(tunnel, []byte("ping"), 4); string(echo) != "ping" {
					t.Errorf("the tunnel gave %q and %v", echo, err)
				}
			})
		})
	}
}

func TestWhoseAnswerItIs(t *testing.T) {
	for _, test := range []struct {
		scheme, answer string
		want           classify.Class
	}{
		{"http", "401 No\r\nWWW-Authenticate: Basic", classify.OK},
		{"http", "502 Bad", classify.OK},
		{"http", "502 Bad\r\nProxy-Status: cdn; error=dns_error, office", classify.OK},
		{"http", "502 Bad\r\nProxy-Status: office; error=dns_error", classify.Transport},
		{"http", "500 Bad\r\nProxy-Status: office; error=proxy_internal_error", classify.Route},
		{"http", "503 Bad\r\nX-Squid-Error: ERR_CONNECT_FAIL 111", classify.Transport},
		{"http", "403 No\r\nX-Squid-Error: ERR_ACCESS_DENIED 0", classify.Route},
		{"https", "429 Slow", classify.Route},
		{"https", "nonsense", classify.Route},
		{"https", "504 Late", classify.Transport},
	} {
		proxy := mustParse(t, answering(t, "HTTP/1.1 "+test.answer+"\r\n\r\n"))
		resp, v := do(t, newTestClient(t), via(proxy, test.scheme+"://shop.example/"))
		if v.Class != test.want || (resp.Status != 0) != (test.want == classify.OK) {
			t.Errorf("%s, %q: got %d and %+v, want %s", test.scheme, test.answer, resp.Status, v, test.want)
		}
	}
}

func TestSilentSOCKSProxyIsBlamed(t *testing.T) {
	req := via(&url.URL{Scheme: "socks5", Host: listen(t, sayNothing)}, "http://shop.example/")
	req.Timeout.Connect = 50 * time.Millisecond
	wantFailure(t, newTestClient(t), req, classify.Route, classify.CodeProxy)
}

func TestGuardThroughAProxy(t *testing.T) {
	address, requests := scripted(t, func(int32) (string, bool) { return hello, true })
	c, proxy := newTestClient(t), mustParse(t, address)
	wantBody(t, c, Request{URL: "http://shop.example/", Proxy: proxy}, "hello")
	for _, host := range []string{"127.0.0.1", "2130706433", "[::1]", "LocalHost.", "app.localhost"} {
		host += ":" + proxy.Port()
		wantFailure(t, c, Request{URL: "http://" + host, Proxy: proxy}, classify.Permanent, failure.CodeGuarded)
		if _, err := c.Dial(t.Context(), Guard{}, proxy, host); Judge(err).Code != failure.CodeGuarded {
			t.Errorf("Dial %s: got %v", host, err)
		}
	}
	if n := requests.Load(); n != 1 {
		t.Errorf("the proxy saw %d requests, want 1", n)
	}
}

func TestEnvironmentProxy(t *testing.T) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	t.Setenv("http_proxy", "a.example:3128")
	t.Setenv("ALL_PROXY", "socks5h://b.example")
	t.Setenv("no_proxy", "direct.example")
	for address, want := range map[string]string{
		"http://shop.example":        "http://a.example:3128",
		"https://shop.example":       "socks5h://b.example",
		"https://www.direct.example": "<nil>",
	} {
		if got, err := EnvironmentProxy()(mustParse(t, address)); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v and %v, want %s", address, got, err, want)
		}
	}
	t.Setenv("HTTPS_PROXY", "http://ann:secret@c.example:port")
	_, err := EnvironmentProxy()(mustParse(t, "https://shop.example"))
	if err == nil || !strings.Contains(err.Error(), "HTTPS_PROXY") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func ask(c io.ReadWriter, question []byte, replySize int) ([]byte, error) {
	if _, err := c.Write(question); err != nil {
		return nil, err
	}
	reply := make([]byte, replySize)
	_, err := io.ReadFull(c, reply)
	return reply, err
}
