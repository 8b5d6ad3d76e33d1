package delivery

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"

	"github.com/heed/heed/internal/record/bodies"
)

// warcSize is where a WARC file ends, as the standard advises.
const warcSize = 1 << 30

// An archive packs completed bodies into WARC 1.1 files, as a gzip member for each record.
// Its bytes depend on the journal alone, so a later delivery only adds to an earlier one's
// files, and the offsets in the earlier results stay true.
type archive struct {
	out  *folder
	from bodies.Reader

	files   int
	name    string
	current *file
}

// A member is one completed task's response record.
type member struct {
	result     *Result
	place      bodies.Place
	compressed bytes.Buffer // stays empty for a large body
}

// add writes members in order. Small bodies are first fetched and compressed in parallel.
func (a *archive) add(ctx context.Context, members []member) error {
	var (
		small  []*member
		places []bodies.Place
	)
	for i := range members {
		if m := &members[i]; m.place.Size <= bodies.Large {
			small, places = append(small, m), append(places, m.place)
		}
	}
	err := a.from.Each(ctx, places, func(i int, body io.Reader) error {
		return small[i].write(&small[i].compressed, body)
	})
	for i := 0; i < len(members) && err == nil; i++ {
		err = a.append(ctx, &members[i])
	}
	return err
}

func (a *archive) append(ctx context.Context, m *member) error {
	if a.current == nil || a.current.size >= warcSize {
		if err := a.startFile(m.result); err != nil {
			return err
		}
	}
	offset := a.current.size
	var err error
	if m.compressed.Len() > 0 {
		_, err = m.compressed.WriteTo(a.current)
	} else {
		err = a.from.Each(ctx, []bodies.Place{m.place}, func(_ int, body io.Reader) error { return m.write(a.current, body) })
	}
	m.result.Body, m.result.BodyOffset, m.result.BodyLength = a.name, &offset, new(a.current.size-offset)
	return err
}

// startFile begins the next file with its warcinfo record.
func (a *archive) startFile(first *Result) error {
	a.name = fmt.Sprintf("%s/%05d.warc.gz", bodies.Folder, a.files)
	a.current = a.out.createFirst(a.name)
	a.files++
	const info = "software: heed\r\nformat: WARC File Format 1.1\r\n"
	head := warcHead("warcinfo", first, int64(len(info)),
		"WARC-Filename: "+path.Base(a.name), "Content-Type: application/warc-fields")
	return writeRecord(a.current, head, strings.NewReader(info))
}

func (m *member) write(to io.Writer, body io.Reader) error {
	r := m.result
	fields := []string{"WARC-Target-URI: " + uriEscaper.Replace(cmp.Or(r.FinalURL, r.URL)), "Content-Type: application/http;msgtype=response"}
	if sum, err := hex.DecodeString(r.SHA256); err == nil && len(sum) > 0 {
		fields = append(fields, "WARC-Payload-Digest: sha256:"+base32.StdEncoding.EncodeToString(sum))
	}
	response := responseHead(r, m.place.Size)
	return writeRecord(to, warcHead("response", r, int64(len(response))+m.place.Size, fields...)+response, body)
}

var uriEscaper = strings.NewReplacer(" ", "%20", "\t", "%09", "\r", "%0D", "\n", "%0A")

// responseHead describes the body as it is stored: whole, and with its Content-Encoding undone.
func responseHead(r *Result, size int64) string {
	var head strings.Builder
	status := cmp.Or(r.Status, http.StatusOK)
	if status == http.StatusNotModified && size > 0 { // readers take a 304 to have no body
		status = http.StatusOK
	}
	fmt.Fprintf(&head, "HTTP/1.1 %d %s\r\n", status, http.StatusText(status))
	_ = r.header.WriteSubset(&head, framing) // a Builder takes every write
	head.WriteString("Content-Length: " + strconv.FormatInt(size, 10) + "\r\n\r\n")
	return head.String()
}

var framing = map[string]bool{"Content-Encoding": true, "Content-Length": true, "Transfer-Encoding": true, "Trailer": true}

func warcHead(kind string, r *Result, length int64, fields ...string) string {
	date := r.FetchedAt.UTC().Format(time.RFC3339Nano)
	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte(kind+r.ID.String()+date))
	return fmt.Sprintf("WARC/1.1\r\nWARC-Type: %s\r\nWARC-Record-ID: <%s>\r\nWARC-Date: %s\r\n%s\r\nContent-Length: %d\r\n\r\n",
		kind, id.URN(), date, strings.Join(fields, "\r\n"), length)
}

var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func writeRecord(to io.Writer, head string, block io.Reader) error {
	z := compressors.Get().(*gzip.Writer)
	defer compressors.Put(z)
	z.Reset(to)
	for _, part := range []io.Reader{strings.NewReader(head), block, strings.NewReader("\r\n\r\n")} {
		if err := copyBody(z, part); err != nil {
			return err
		}
	}
	return z.Close()
}
