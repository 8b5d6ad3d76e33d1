package content

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// openSitemap returns a sitemap's text, unpacked and no longer than the protocol allows.
func openSitemap(body []byte) *bufio.Reader {
	const layers = 2 // servers gzip a .gz file again, and do not always say so
	r := bufio.NewReader(bytes.NewReader(body))
	for range layers {
		if startsWithGzip(r) {
			r = bufio.NewReader(&boundedReader{&gzipMembers{packed: r}, MaxSitemapSize})
		}
	}
	return bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}

func startsWithGzip(r *bufio.Reader) bool {
	start, _ := r.Peek(2) // an error comes again with the next read
	return string(start) == "\x1f\x8b"
}

// gzipMembers unpacks one member after another. Unlike gzip.Reader, it takes stray bytes after the
// last for the end of the file.
type gzipMembers struct {
	packed *bufio.Reader
	member gzip.Reader
	inside bool
	err    error
}

func (g *gzipMembers) Read(p []byte) (n int, _ error) {
	for n == 0 && g.err == nil {
		switch {
		case g.inside:
			n, g.err = g.member.Read(p)
			if errors.Is(g.err, io.EOF) {
				g.inside, g.err = false, nil
			}
		case startsWithGzip(g.packed):
			g.inside, g.err = true, g.member.Reset(g.packed)
			g.member.Multistream(false)
		default:
			g.err = io.EOF
		}
	}
	return n, g.err
}

// A boundedReader fails once it has read more than it had left.
type boundedReader struct {
	io.Reader
	left int
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.left -= n
	if b.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}
