package store

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	"github.com/minio/minio-go/v7"
)

// Remote reports whether each request to a store costs money and a round trip.
func Remote(s Store) bool { return strings.HasPrefix(s.URL(formatKey), "s3://") }

// Probe says what a store cannot promise, or is empty. It tries to create an object that exists, with the
// bytes that it has. A store that cannot be asked now is taken to be sound.
func Probe(ctx context.Context, s Store) (warning string) {
	b, ok := s.(bucket)
	if !ok {
		return ""
	}
	data, err := ReadAll(ctx, b, formatKey)
	if err != nil {
		return ""
	}
	const consequence = " conditional writes (If-None-Match: *). Requests that are safe to repeat are served as ever. " +
		"heed looks before it sends an unsafe one, such as a POST, but cannot promise that two workers never both send it"
	switch err := b.put(ctx, formatKey, data, ifAbsent(putOptions())); {
	case err == nil:
		return "the store ignores" + consequence
	case refusesCondition(err):
		return "the store refuses" + consequence
	}
	return ""
}

func (b bucket) put(ctx context.Context, key string, data []byte, o minio.PutObjectOptions) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+key, bytes.NewReader(data), int64(len(data)), o)
	return err
}

func ifAbsent(o minio.PutObjectOptions) minio.PutObjectOptions {
	o.SetMatchETagExcept("*")
	return o
}

func refusesCondition(err error) bool {
	return statusOf(err) == http.StatusNotImplemented || statusOf(err) == http.StatusBadRequest
}
