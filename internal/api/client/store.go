package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
)

// StoreURL returns what starts the URL of every object in the fleet's store.
func (c *Client) StoreURL(ctx context.Context) (string, error) {
	info, err := get[api.StoreInfo](ctx, c, "/store", nil)
	return info.URL, err
}

// splitKey parts a key into its job and the rest. The API gives nothing but the objects of jobs.
func splitKey(key string) (job, rest string, err error) {
	if parts := strings.SplitN(key, "/", 3); len(parts) == 3 && strings.HasPrefix(key, journal.Prefix(parts[1])) {
		return parts[1], parts[2], nil
	}
	return "", "", fmt.Errorf("%w %q: it belongs to no job", store.ErrBadKey, key)
}

// Get implements store.Reader.
func (c *Client) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	return c.object(ctx, key, nil)
}

// GetRange implements store.Reader.
func (c *Client) GetRange(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	return c.object(ctx, key, url.Values{"offset": {strconv.FormatInt(offset, 10)}, "length": {strconv.FormatInt(length, 10)}})
}

func (c *Client) object(ctx context.Context, key string, query url.Values) (io.ReadCloser, error) {
	job, rest, err := splitKey(key)
	if err != nil {
		return nil, err
	}
	resp, err := c.send(ctx, http.MethodGet, jobPath(job)+"/objects/"+(&url.URL{Path: rest}).EscapedPath(), query, nil)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// List implements store.Reader.
func (c *Client) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return store.Keys(c.Objects(ctx, prefix))
}

// Objects implements store.Reader.
func (c *Client) Objects(ctx context.Context, prefix string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		if err := c.list(ctx, prefix, func(o store.Object) bool { return yield(o, nil) }); err != nil {
			yield(store.Object{}, err)
		}
	}
}

func (c *Client) list(ctx context.Context, prefix string, yield func(store.Object) bool) error {
	job, rest, err := splitKey(prefix)
	if err != nil {
		return err
	}
	resp, err := c.send(ctx, http.MethodGet, jobPath(job)+"/objects", url.Values{"prefix": {rest}}, nil)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	for decoder := json.NewDecoder(resp.Body); ; {
		object := api.Object{Size: math.MaxInt64} // an older fleet gives no size, and nothing must then seem cut
		switch err := decoder.Decode(&object); {
		case err == io.EOF: // one that is wrapped is a broken connection
			return nil
		case err != nil:
			return err
		case !yield(store.Object{Key: journal.Prefix(job) + object.Key, Size: object.Size}):
			return nil
		}
	}
}
