package previous

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/store"
)

// maxWARCHead bounds the WARC and HTTP heads before a body.
const maxWARCHead = 2 << 20

var errDamaged = errors.New("the earlier body does not match its sha256")

// A place is where a delivery holds a body.
type place struct {
	Path string `json:"path"`
	// Length, unless zero, is that of the gzip member at Offset in a WARC file.
	Offset int64 `json:"offset,omitzero"`
	Length int64 `json:"length,omitzero"`
}

// inside reports whether the place is among a delivery's bodies, and so not a URL or a way out.
func (p place) inside() bool {
	return strings.HasPrefix(p.Path, bodies.Folder+"/") && store.ValidKey(p.Path) == nil
}

// file is the name of the regular file that holds the body.
func (p place) file(dir string) (string, error) {
	name := filepath.Join(dir, filepath.FromSlash(p.Path))
	info, err := os.Stat(name)
	if err == nil && (!p.inside() || !info.Mode().IsRegular()) {
		err = fmt.Errorf("%s is not a body of the delivery", name)
	}
	return name, err
}

// open returns a reader that fails at its end unless the body has the digest.
func (p place) open(dir, digest string) (io.ReadCloser, error) {
	name, err := p.file(dir)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	if p.Length == 0 {
		return checked(f, digest), nil
	}
	body, err := warcBody(io.NewSectionReader(f, p.Offset, p.Length))
	if err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("%s at byte %d: %w", name, p.Offset, err)
	}
	return &checker{body, f, sha256.New(), digest}, nil
}

// warcBody finds the body in the gzip member of a response record.
func warcBody(member io.Reader) (io.Reader, error) {
	unpacked, err := gzip.NewReader(member)
	if err != nil {
		return nil, err
	}
	bounded := &io.LimitedReader{R: unpacked, N: maxWARCHead}
	record := bufio.NewReader(bounded)
	head := textproto.NewReader(record)
	if _, err := head.ReadLine(); err != nil {
		return nil, err
	}
	if _, err := head.ReadMIMEHeader(); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(record, nil) //nolint:bodyclose // it holds nothing but member
	if err != nil {
		return nil, err
	}
	bounded.N = response.ContentLength
	return response.Body, nil
}

// checked returns a reader of body that fails at its end unless it has the digest.
func checked(body io.ReadCloser, digest string) io.ReadCloser {
	return &checker{body, body, sha256.New(), digest}
}

type checker struct {
	body io.Reader
	io.Closer
	sum    hash.Hash
	digest string
}

func (c *checker) Read(p []byte) (int, error) {
	n, err := c.body.Read(p)
	_, _ = c.sum.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(c.sum.Sum(nil)) != c.digest {
		err = errDamaged
	}
	return n, err
}
