package fetch

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/heed/heed/pkg/classify"
)

// A Version names one state of a file, so that parts of two are never joined.
type Version struct {
	Validator string // a strong ETag, or else a Last-Modified date
	Size      int64  // -1 if the server does not say
}

// A Resume asks for the rest of a body, from the byte From on, if the file is still that Version.
// Otherwise the server sends all of it. The zero Resume asks for all.
type Resume struct {
	Version
	From int64
}

// ErrWrongPart means that an answer to a Resume is from another place or version of the file.
var ErrWrongPart error = fail(classify.Corrupt, classify.CodeCutBody, "the server's part does not continue the download, so that starts again")

// Resumable returns the version of a body that was cut, if the server offers the rest.
func (r *Response) Resumable() (v Version, ok bool) {
	part, inBytes := byteRangeOf(r.Header)
	offered := r.Status == http.StatusPartialContent && inBytes ||
		r.Status == http.StatusOK && strings.EqualFold(r.Header.Get("Accept-Ranges"), "bytes")
	if !offered || part.start != r.Offset || len(codings(r.Header)) > 0 { // a range counts packed bytes, and the body is unpacked
		return v, false
	}
	if r.Offset > 0 {
		return r.continues, true
	}
	v = Version{Validator: validator(r.Header), Size: part.total}
	if !inBytes {
		v.Size, _ = contentLength(r.Header)
	}
	return v, v.Validator != ""
}

// validator returns what If-Range may carry (RFC 9110, 13.1.5), or "". A date will do only if the
// file cannot have changed again within its second.
func validator(h http.Header) string {
	if tag := h.Get("Etag"); tag != "" {
		if !strings.HasPrefix(tag, `"`) {
			return ""
		}
		return tag
	}
	modified, modifiedErr := http.ParseTime(h.Get("Last-Modified"))
	now, nowErr := http.ParseTime(h.Get("Date"))
	if modifiedErr != nil || nowErr != nil || now.Sub(modified) < time.Second {
		return ""
	}
	return h.Get("Last-Modified")
}

func (x *exchange) addResumeFields() {
	if r := x.req.Resume; r.From > 0 {
		x.addDefault("Range", "bytes="+strconv.FormatInt(r.From, 10)+"-")
		x.addDefault("If-Range", r.Validator)
	}
}

// placePart sets the offset of an answer that continues a download. It trusts no server to have
// looked at If-Range: the part itself must show the same version.
func (x *exchange) placePart() error {
	r, want := &x.resp, x.req.Resume
	if want.From == 0 || r.Status != http.StatusPartialContent {
		return nil
	}
	part, inBytes := byteRangeOf(r.Header)
	if inBytes && part.start == 0 {
		return nil // it starts again
	}
	stated := r.Header.Get("Last-Modified")
	if strings.HasPrefix(want.Validator, `"`) {
		stated = r.Header.Get("Etag")
	}
	sameSize := want.Size < 0 || part.total == want.Size
	if !inBytes || part.start != want.From || stated != want.Validator || !sameSize || len(codings(r.Header)) > 0 {
		return ErrWrongPart
	}
	r.Offset, r.continues = want.From, Version{Validator: want.Validator, Size: part.total}
	return nil
}

// Join puts the start of a download before its last part, and makes the response the 200 that the
// whole would have been. It fails unless start has exactly Offset bytes.
func (r *Response) Join(start io.Reader) error {
	whole, size := newBody(), r.Offset+r.Body.Size()
	err := whole.fill(io.MultiReader(start, r.Body.Reader()), size)
	if err == nil && whole.Size() != size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		whole.free()
		return err
	}
	r.Body.free()
	r.Body, r.Status, r.Offset = whole, http.StatusOK, 0
	r.Header.Del("Content-Range")
	r.Header.Set("Content-Length", strconv.FormatInt(size, 10))
	return nil
}

// A meter tells OnProgress how much of a large body has come, earlier parts included.
type meter struct {
	io.Reader
	report          func(received, total int64)
	received, total int64
}

func newMeter(x *exchange, body io.Reader, length int64) *meter {
	m := &meter{Reader: body, report: x.req.OnProgress, received: x.resp.Offset, total: length}
	if m.received > 0 {
		m.total = x.resp.continues.Size
	}
	return m
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.received += int64(n)
	if m.received > inMemory {
		m.report(m.received, m.total)
	}
	return n, err
}
