package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
)

const (
	// creatorField is the metadata in which Create signs an object.
	creatorField = "Heed-Creator"
	// createTries bounds the answers of "a rival write is under way" that Create takes.
	createTries = 5
)

// A bucket is a store in S3, or in a server that speaks its API.
type bucket struct {
	client *minio.Client
	name   string
	prefix string // empty, or ends in a slash
}

func (b bucket) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	r, _, err := b.get(ctx, key, minio.GetObjectOptions{})
	return r, err
}

func (b bucket) GetRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := validRange(key, offset, length); err != nil {
		return nil, err
	}
	var o minio.GetObjectOptions
	if err := o.SetRange(offset, offset+max(length, 1)-1); err != nil { // HTTP has no empty range
		return nil, b.explain("read", key, err)
	}
	r, header, err := b.get(ctx, key, o)
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
		return http.NoBody, nil
	}
	if err != nil {
		return nil, err
	}
	if header.Get("Content-Range") == "" { // HTTP lets a server or a proxy send the whole instead
		if _, err := io.CopyN(io.Discard, r, offset); err != nil && !errors.Is(err, io.EOF) {
			_ = r.Close()
			return nil, b.explain("read", key, err)
		}
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(r, length), r}, nil
}

func (b bucket) get(ctx context.Context, key string, o minio.GetObjectOptions) (io.ReadCloser, http.Header, error) {
	if err := ValidKey(key); err != nil {
		return nil, nil, err
	}
	// Core asks at once, where Client would wait for the first Read to find the object missing.
	r, _, header, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+key, o)
	return r, header, b.explain("read", key, err)
}

func (b bucket) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return Keys(b.Objects(ctx, prefix))
}

func (b bucket) Objects(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		if err := validPrefix(prefix); err != nil {
			yield(Object{}, err)
			return
		}
		for object := range b.infos(ctx, prefix) {
			if object.Err != nil {
				yield(Object{}, b.explain("list", prefix, object.Err))
				return
			}
			// Consoles leave objects of their own, such as one for each "folder".
			if key := strings.TrimPrefix(object.Key, b.prefix); ValidKey(key) == nil && !yield(Object{key, object.Size}, nil) {
				return
			}
		}
		// minio-go ends a cancelled listing as if it were whole.
		if err := ctx.Err(); err != nil {
			yield(Object{}, err)
		}
	}
}

func (b bucket) infos(ctx context.Context, prefix string) iter.Seq[minio.ObjectInfo] {
	return b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix, Recursive: true, FetchOwner: new(false)})
}

func (b bucket) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	if err := ValidKey(key); err != nil {
		return err
	}
	content, err := rewindable(r, size)
	if err == nil {
		_, err = b.client.PutObject(ctx, b.name, b.prefix+key, content, size, putOptions())
	}
	return b.explain("write", key, err)
}

// putOptions ask for one plain request, which leaves no parts behind and which every server
// understands: some store the framing of a signed stream as content. The MD5 guards it instead.
func putOptions() minio.PutObjectOptions {
	return minio.PutObjectOptions{DisableMultipart: true, DisableContentSha256: true, SendContentMd5: true}
}

// rewindable returns the size bytes of r in a form that can be sent again.
func rewindable(r io.Reader, size int64) (io.Reader, error) {
	from, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		data, err := io.ReadAll(io.LimitReader(r, size+1))
		if err != nil {
			return nil, err
		}
		from = bytes.NewReader(data)
	}
	start, err := from.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	end, err := from.Seek(0, io.SeekEnd)
	if err == nil && end-start != size {
		err = fmt.Errorf("got %d bytes, want %d", end-start, size)
	}
	return io.NewSectionReader(from, start, size), err
}

// Create looks before it writes, for the sake of servers that ignore or refuse If-None-Match. It signs
// what it writes, since a request that is sent again after a lost answer meets its own object.
func (b bucket) Create(ctx context.Context, key string, data []byte) error {
	if err := ValidKey(key); err != nil {
		return err
	}
	me, o := rand.Text(), putOptions()
	o.UserMetadata = map[string]string{creatorField: me}
	var refusal error
	for range createTries {
		switch found, err := b.client.StatObject(ctx, b.name, b.prefix+key, minio.StatObjectOptions{}); {
		case err == nil && found.UserMetadata[creatorField] == me:
			return nil
		case err == nil:
			return fmt.Errorf("%s: %w", key, ErrExists)
		case statusOf(err) != http.StatusNotFound:
			return b.explain("write", key, err)
		}
		refusal = b.put(ctx, key, data, ifAbsent(o))
		if refusesCondition(refusal) {
			refusal = b.put(ctx, key, data, o)
		}
		if status := statusOf(refusal); status != http.StatusPreconditionFailed && status != http.StatusConflict {
			break
		}
	}
	return b.explain("write", key, refusal)
}

func (b bucket) Delete(ctx context.Context, key string) error {
	if err := ValidKey(key); err != nil {
		return err
	}
	err := b.explain("delete", key, b.client.RemoveObject(ctx, b.name, b.prefix+key, minio.RemoveObjectOptions{}))
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (b bucket) DeleteAll(ctx context.Context, prefix string) error {
	if err := validFolder(prefix); err != nil {
		return err
	}
	var listErr error
	listed := func(yield func(minio.ObjectInfo) bool) {
		for object := range b.infos(ctx, prefix) {
			listErr = object.Err
			if listErr != nil || !yield(object) {
				return
			}
		}
	}
	results, err := b.client.RemoveObjectsWithIter(ctx, b.name, listed, minio.RemoveObjectsOptions{})
	if err == nil {
		for result := range results {
			err = cmp.Or(err, result.Err)
		}
	}
	return b.explain("delete", prefix, cmp.Or(err, listErr, ctx.Err()))
}

func (b bucket) URL(key string) string { return "s3://" + b.name + "/" + b.prefix + key }

// fullCodes are how MinIO and Ceph say that a disk or a quota is spent.
var fullCodes = map[string]bool{"XMinioStorageFull": true, "XMinioAdminBucketQuotaExceeded": true, "QuotaExceeded": true}

// explain names the object in err, and maps it to this package's errors. A missing bucket is
// not ErrNotFound: such a store is down, and taking it for an empty one would lose the record.
func (b bucket) explain(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	switch answer, _ := errors.AsType[minio.ErrorResponse](err); {
	case answer.StatusCode == http.StatusNotFound && answer.XMLName.Local == "": // minio-go calls any such page NoSuchKey
		err = errors.New("the endpoint answered 404, and not as S3 does")
	case answer.Code == minio.NoSuchKey:
		err = ErrNotFound
	case answer.StatusCode == http.StatusInsufficientStorage || fullCodes[answer.Code]:
		err = fmt.Errorf("%w: %w", ErrFull, err)
	}
	return fmt.Errorf("%s %s: %w", verb, b.URL(key), err)
}

// statusOf is the HTTP status behind an error, or 0.
func statusOf(err error) int {
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return answer.StatusCode
}
