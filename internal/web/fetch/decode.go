package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/heed/heed/pkg/classify"
)

// maxCodings bounds the work that one answer can ask for.
const maxCodings = 4

var errNotEncoded = errors.New("the data is in no known format")

// codings returns the compressions that h names, in the order applied.
func codings(h http.Header) []string {
	return append(compressions(h["Content-Encoding"]), compressions(h["Transfer-Encoding"])...)
}

// compressions reads one header's lines. Other labels, such as "identity",
// "none" and "UTF-8", ask for nothing.
func compressions(lines []string) []string {
	var labels []string
	for _, line := range lines {
		for label := range strings.SplitSeq(line, ",") {
			switch label = strings.TrimPrefix(strings.ToLower(trimBlanks(label)), "x-"); label {
			case "gzip", "deflate", "br", "zstd":
				labels = append(labels, label)
			}
		}
	}
	return labels
}

// decode undoes the body's encodings. It works on the whole body, not on the
// stream, so that a label that proves wrong costs nothing.
func (x *exchange) decode() error {
	labels := codings(x.resp.Header)
	if len(labels) > maxCodings {
		return fail(classify.Permanent, CodeBadEncoding, fmt.Sprintf("the body has more than %d content encodings", maxCodings))
	}
	if len(labels) > 0 && x.client != nil {
		release := x.client.unpacking.Acquire(x.resp.Body.Size())
		defer release()
	}
	for _, label := range slices.Backward(labels) {
		err := x.undo(label)
		switch {
		case errors.Is(err, errOverLimit):
			return tooLarge(x.req.MaxBody)
		case isJudged(err):
			return err
		case err != nil:
			return fail(classify.Corrupt, CodeBadEncoding, fmt.Sprintf("the body's %s encoding cannot be undone: %v", label, err))
		}
	}
	if x.resp.Body.Size() > x.maxBody() {
		return tooLarge(x.req.MaxBody)
	}
	return nil
}

// undo removes one layer. The bytes outrank the label: a format that has a
// signature is known by it, and a body that is plainly not packed stays as it is.
func (x *exchange) undo(label string) error {
	packed := x.resp.Body
	start, _ := packed.Head()
	start = start[:min(len(start), 512)]
	if len(start) == 0 || isText(start) {
		return nil
	}
	err := errNotEncoded
	for _, unpack := range unpackers(label, start) {
		plain := x.newBody()
		err = unpack(plain, packed, x.maxBody())
		if err != nil && !isJudged(err) && !errors.Is(err, errOverLimit) && (plain.Size() == 0 || isKnownFile(start)) {
			plain.free()
			continue
		}
		x.resp.Body = plain
		packed.free()
		return err
	}
	if isKnownFile(start) {
		return nil
	}
	return err
}

// unpackers returns the formats that a body may be in, the likeliest first.
func unpackers(label string, start []byte) []unpacker {
	switch {
	case bytes.HasPrefix(start, gzipMagic):
		return []unpacker{unpackGzip}
	case bytes.HasPrefix(start, zstdMagic):
		return []unpacker{unpackZstd}
	}
	var candidates []unpacker
	if len(start) > 1 && start[0]&0x8f == 8 && (uint(start[0])<<8|uint(start[1]))%31 == 0 { // RFC 1950's header
		candidates = append(candidates, unpackZlib)
	}
	switch label {
	case "deflate":
		candidates = append(candidates, unpackDeflate)
	case "br":
		candidates = slices.Insert(candidates, 0, unpackBrotli)
	case "zstd":
		candidates = append(candidates, unpackZstd) // it may start with a skippable frame
	}
	return candidates
}

// isText reports whether start cannot be packed data, which is full of control
// bytes. A few bytes can lack them by chance, so those must be UTF-8 as well,
// and one byte alone is an empty brotli stream.
func isText(start []byte) bool {
	for _, c := range start {
		if c < ' ' && c != '\t' && c != '\n' && c != '\f' && c != '\r' && c != 0x1b {
			return false
		}
	}
	return len(start) >= 128 || len(start) > 1 && utf8.Valid(start)
}

// isKnownFile reports whether start has the signature of a page, an image, a PDF or the like.
func isKnownFile(start []byte) bool {
	switch http.DetectContentType(start) {
	case "application/octet-stream", "application/x-gzip", "text/plain; charset=utf-8":
		return false
	}
	return true
}
