package previous

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/pkg/tasks"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig makes a delivery, publishes it, and looks pages up as a worker does.
type rig struct {
	*testing.T
	dir     string
	results []*delivery.Result
	store   store.Store
	name    string
	library *Library
}

func newRig(t *testing.T) *rig {
	s, err := store.OpenFolder(t.TempDir())
	check(t, err)
	r := &rig{T: t, dir: t.TempDir(), store: s}
	check(t, os.Mkdir(filepath.Join(r.dir, "bodies"), 0o700))
	return r
}

func (r *rig) write(name string, data []byte) {
	check(r.T, os.WriteFile(filepath.Join(r.dir, name), data, 0o600))
}

func (r *rig) add(body []byte) *delivery.Result {
	url := fmt.Sprint("https://shop.example/", len(r.results))
	result := &delivery.Result{
		ID: tasks.Task{URL: url}.ID(), URL: url, Outcome: tasks.Completed, Status: http.StatusOK, Headers: map[string]string{"etag": `"a"`},
		Body: fmt.Sprint("bodies/", len(r.results)), SHA256: fmt.Sprintf("%x", sha256.Sum256(body)),
	}
	r.write(result.Body, body)
	r.results = append(r.results, result)
	return result
}

func (r *rig) publish(remote bool) Tally {
	var lines bytes.Buffer
	for _, result := range r.results {
		check(r.T, json.NewEncoder(&lines).Encode(result))
	}
	r.write(delivery.ResultsFile, lines.Bytes())
	r.write(delivery.SummaryFile, []byte(`{"format":1}`))
	d, err := Open(r.dir)
	check(r.T, err)
	r.name, r.library = d.Name(), NewLibrary(r.store, r.dir)
	if remote {
		r.library = NewLibrary(r.store, "")
	}
	tally, err := d.Publish(r.Context(), Target{Remote: remote, Put: func(object string, data []byte) error {
		if published, _ := d.Published(r.Context(), r.store, "job"); published || len(data) > MaxObject {
			r.Errorf("%s has %d bytes, and the index passes for whole: %t", object, len(data), published)
		}
		return store.PutBytes(r.Context(), r.store, Key("job", r.name, object), data)
	}})
	check(r.T, err)
	return tally
}

func (r *rig) find(result *delivery.Result) *Page {
	page, _ := r.library.Find(r.Context(), Query{Job: "job", Index: r.name, Task: result.ID, URL: result.URL, MaxBody: 3 * chunkSize})
	return page
}

func (r *rig) body(p *Page) (body []byte, err error) {
	err = p.Body(r.Context(), func(from io.Reader) (err error) {
		body, err = io.ReadAll(from)
		return err
	})
	return body, err
}

func TestEveryPageComesBack(t *testing.T) {
	for _, remote := range []bool{false, true} {
		r, random := newRig(t), rand.NewChaCha8([32]byte{})
		sizes := []int{0, heldBody, heldBody + 1, 2*chunkSize + 1}
		for len(sizes) < 2*partSlots+1 {
			sizes = append(sizes, int(random.Uint64()%5000))
		}
		want := make([][]byte, len(sizes))
		for i, size := range sizes {
			want[i] = make([]byte, size)
			_, _ = random.Read(want[i])
			r.add(want[i])
		}
		if tally := r.publish(remote); tally != (Tally{Indexed: len(sizes)}) {
			t.Errorf("got %+v", tally)
		}
		for i, result := range r.results {
			page := r.find(result)
			if page == nil {
				t.Fatalf("remote %t: page %d is not found", remote, i)
			}
			if got, err := r.body(page); err != nil || !bytes.Equal(got, want[i]) {
				t.Errorf("remote %t: page %d has %d bytes of %d: %v", remote, i, len(got), len(want[i]), err)
			}
			if r.find(&delivery.Result{ID: tasks.Task{URL: result.URL + "?"}.ID(), URL: result.URL}) != nil {
				t.Errorf("page %d is found for another task", i)
			}
		}
	}
}

func TestAPageThatCannotBeGivenBackIsNotFound(t *testing.T) {
	for remote, want := range map[bool]Tally{false: {Indexed: 3, Plain: 3, Lost: 2}, true: {Indexed: 2, Plain: 3, Lost: 3}} {
		r, body := newRig(t), []byte("page")
		r.add(body).Headers = nil
		r.add(body).Status = http.StatusPartialContent
		r.add(body).Headers["link"] = "</?key=[redacted]>; rel=next"
		r.add(body).Outcome = tasks.Failed
		r.add(body).Body = "bodies/missing"
		r.add(body).Body = "bodies/../bodies/0"
		r.write(r.add(body).Body, []byte("cage"))
		r.add(body).FinalURL = "https://shop.example/elsewhere"
		r.add(make([]byte, 3*chunkSize+1))
		if got := r.publish(remote); got != want {
			t.Errorf("remote %t: got %+v, want %+v", remote, got, want)
		}
		for i, result := range r.results {
			if r.find(result) != nil {
				t.Errorf("remote %t: page %d is found", remote, i)
			}
		}
	}
}

func TestLateDamageIsNoticed(t *testing.T) {
	r := newRig(t)
	small, large := r.add([]byte("page")), r.add(make([]byte, 2*heldBody))
	r.publish(false)
	page := r.find(large)
	r.write(large.Body, make([]byte, heldBody))
	if _, err := r.body(page); err == nil || r.find(large) != nil {
		t.Errorf("a body that was cut short gave %v, and is found again: %t", err, r.find(large) != nil)
	}

	if r.library = NewLibrary(r.store, ""); r.find(small) != nil {
		t.Error("a fleet's worker read a file of its own")
	}
	for object, data := range map[string]string{chunkName(0): "{", manifestName: `{"format":1,"slots":999,"firsts":[]}`} {
		check(t, store.PutBytes(t.Context(), r.store, Key("job", r.name, object), []byte(data)))
		if r.library = NewLibrary(r.store, r.dir); r.find(small) != nil {
			t.Errorf("a page is found in spite of a damaged %s", object)
		}
	}
}

func TestA304UpdatesWhatLasts(t *testing.T) {
	r := newRig(t)
	result := r.add([]byte("page"))
	result.Headers = map[string]string{
		"etag": `"a"`, "last-modified": "then", "content-type": "text/html", "link": "</2>", "date": "then", "x-ratelimit-remaining": "0",
	}
	r.publish(true)
	page, request := r.find(result), http.Header{}
	if page.Condition(request); !reflect.DeepEqual(request, http.Header{"If-None-Match": {`"a"`}, "If-Modified-Since": {"then"}}) {
		t.Errorf("got the request %v", request)
	}
	got := page.Header(http.Header{"Etag": {`"b"`}, "Content-Type": {"text/plain"}, "Content-Length": {"0"}})
	if want := (http.Header{"Etag": {`"b"`}, "Last-Modified": {"then"}, "Content-Type": {"text/html"}, "Link": {"</2>"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzWARCBody(f *testing.F) {
	f.Add("WARC/1.1\r\nWARC-Type: response\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\npage\r\n\r\n")
	f.Fuzz(func(t *testing.T, record string) {
		var member bytes.Buffer
		z, _ := gzip.NewWriterLevel(&member, gzip.NoCompression)
		_, _ = io.WriteString(z, record)
		check(t, z.Close())
		if body, err := warcBody(&member); err == nil {
			if got, _ := io.ReadAll(body); len(got) >= len(record) {
				t.Errorf("got %q", got)
			}
		}
	})
}
