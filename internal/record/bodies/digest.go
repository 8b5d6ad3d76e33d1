package bodies

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"path"
	"strings"
)

var errAltered = errors.New("a body in it is not as it was stored")

// checked returns a reader of a packed body that fails with errAltered, in place of its last bytes, unless it has
// the digest that its name carries. A loose body is a file of the user's, and is taken as it is.
func (p Place) checked(body io.Reader) io.Reader {
	if p.Key == "" {
		return body
	}
	name, _, _ := strings.Cut(path.Base(p.Path), ".")
	_, digest, _ := strings.Cut(name, "-")
	return &checker{body: body, sum: sha256.New(), digest: digest}
}

type checker struct {
	body   io.Reader
	sum    hash.Hash
	digest string // the start of it, in hex
}

func (c *checker) Read(p []byte) (int, error) {
	n, err := c.body.Read(p)
	_, _ = c.sum.Write(p[:n]) // a hash takes every write
	if errors.Is(err, io.EOF) && !strings.HasPrefix(hex.EncodeToString(c.sum.Sum(nil)), c.digest) {
		return 0, errAltered
	}
	return n, err
}
