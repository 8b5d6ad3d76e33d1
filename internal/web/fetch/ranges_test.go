package fetch

import (
	"crypto/tls"
	"testing"

	"github.com/heed/heed/pkg/classify"
)

func TestAPartIsNoAnswerUnlessAskedFor(t *testing.T) {
	c := newTestClient(t)
	serve := func(head string) Request {
		return get(answering(t, "HTTP/1.1 "+head+"\r\nContent-Length: 5\r\n\r\nhello"))
	}
	for _, head := range []string{
		"206 Partial Content\r\nContent-Range: bytes 0-4/30",
		"206 Partial Content\r\nContent-Range: bytes 25-29/30",
		"206 Partial Content\r\nContent-Range: bytes 0-29/30",
		"206 Partial Content\r\nContent-Range: bytes 0-4/*",
		"206 Partial Content",
		"200 OK\r\nContent-Range: bytes 0-4/30",
	} {
		wantFailure(t, c, serve(head), classify.Corrupt, classify.CodeCutBody)
		asked := serve(head)
		asked.Header = map[string][]string{"Range": {"bytes=0-4"}}
		wantBody(t, c, asked, "hello")
	}
	for _, head := range []string{
		"206 Partial Content\r\nContent-Range: bytes 0-4/5",
		"206 Partial Content\r\nContent-Range: 0-24/3573",
		"206 Partial Content\r\nContent-Type: application/json",
		"200 OK\r\nContent-Range: items 0-24/3573",
	} {
		wantBody(t, c, serve(head), "hello")
	}
}

func TestTLS12WithTheRSAKeyExchange(t *testing.T) {
	for _, suite := range []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384, tls.TLS_RSA_WITH_AES_128_CBC_SHA} {
		c, o := newTestClient(t), newOrigin(t, servePage)
		o.TLS = &tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite}}
		wantBody(t, c, get(o.secure(c, false).URL), page)
	}
}

func TestARefreshToACaptchaIsNotFollowed(t *testing.T) {
	resp, _ := do(t, newTestClient(t), get(answering(t, "HTTP/1.1 200 OK\r\n\r\n"+`<meta http-equiv="refresh" content="0;/.well-known/sgcaptcha/?r=1">`)))
	if hop, followed, err := Redirect("", resp); followed || err != nil {
		t.Errorf("got %+v and %v", hop, err)
	}
}
