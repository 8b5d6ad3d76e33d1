package client

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
)

// PutEarlier stores one object of the index of a delivery that a job refreshes.
func (c *Client) PutEarlier(ctx context.Context, job, index, object string, data []byte) error {
	path := jobPath(job) + "/earlier/" + url.PathEscape(index) + "/" + url.PathEscape(object)
	return c.do(ctx, http.MethodPut, path, nil, bytes.NewReader(data))
}

// PutBaseline stores one object of what a job's records are compared with.
func (c *Client) PutBaseline(ctx context.Context, job, object string, content io.Reader, size int64) error {
	return c.do(ctx, http.MethodPut, jobPath(job)+"/baseline/"+url.PathEscape(object), nil, sizedBody{content, size})
}

// A sizedBody is a request's body whose length is known beforehand.
type sizedBody struct {
	io.Reader
	size int64
}
