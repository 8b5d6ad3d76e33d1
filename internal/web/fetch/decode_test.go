package fetch

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/heed/heed/pkg/classify"
)

// labels gives each format's Content-Encoding.
var labels = map[string]string{"gzip": "gzip", "zlib": "deflate", "flate": "deflate", "brotli": "br", "zstd": "zstd"}

func pack(format, text string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch format {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zlib":
		w = zlib.NewWriter(&out)
	case "flate":
		w, _ = flate.NewWriter(&out, flate.DefaultCompression)
	case "brotli":
		w = brotli.NewWriterLevel(&out, 2)
	case "zstd":
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(64<<10))
	}
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func labelled(t *testing.T, label, body string) Request {
	req := get(answering(t, okLine+"Content-Encoding: "+label+"\r\n\r\n"+body))
	req.MaxBody = 2 << 20
	return req
}

func TestEveryFormat(t *testing.T) {
	image := "\x89PNG\r\n\x1a\n" + strings.Repeat("\x00\x01\xfe", 99)
	noise := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for format, label := range labels {
		t.Run(format, func(t *testing.T) {
			c, packed := newTestClient(t), pack(format, page)
			for _, trailing := range []string{"", "\n", "\r\n", "\x00\x00\x00", "<!-- cached -->"} {
				wantBody(t, c, labelled(t, label, packed+trailing), page)
			}
			for _, small := range []string{"", "1", "{}"} {
				wantBody(t, c, labelled(t, label, pack(format, small)), small)
			}
			for _, plain := range []string{"", "{}", page, image, strings.Repeat("caf\xe9 ", 99)} {
				wantBody(t, c, labelled(t, label, plain), plain)
			}
			for _, cut := range []int{1, 2, 3, len(packed) / 2} {
				wantFailure(t, c, labelled(t, label, packed[:len(packed)-cut]), classify.Corrupt, CodeBadEncoding)
			}
			wantBody(t, c, labelled(t, label, pack(format, string(noise))), string(noise))
			wantFailure(t, c, labelled(t, label, pack(format, strings.Repeat("0", 2<<20+1))), classify.Permanent, CodeTooLarge)
		})
	}
}

func TestOddLabels(t *testing.T) {
	gzipped := pack("gzip", page)
	for _, test := range []struct{ label, body, want string }{
		{"X-Gzip", gzipped, page},
		{"gzip, br", pack("brotli", gzipped), page},
		{"gzip\r\nContent-Encoding: gzip", pack("gzip", gzipped), page},
		{"gzip, gzip", gzipped, page},
		{"deflate", gzipped, page},
		{"gzip", pack("zstd", page), page},
		{"gzip", pack("zlib", page), page},
		{"gzip", gzipped + gzipped, page + page},
		{"gzip", pack("gzip", gzipped), gzipped},
		{"identity", gzipped, gzipped},
		{"UTF-8", page, page},
	} {
		t.Run(test.label, func(t *testing.T) { wantBody(t, newTestClient(t), labelled(t, test.label, test.body), test.want) })
	}
	wantFailure(t, newTestClient(t), labelled(t, "gzip,gzip,gzip,gzip,gzip", gzipped), classify.Permanent, CodeBadEncoding)
}
