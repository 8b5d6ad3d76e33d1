package client

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
)

// PutEarlier stores one object of the index of a delivery that a job refreshes.
func (c *Client) PutEarlier(ctx context.Context, job, index, object string, data []byte) error {
	path := jobPath(job) + "/earlier/" + url.PathEscape(index) + "/" + url.PathEscape(object)
	return c.do(ctx, http.MethodPut, path, nil, bytes.NewReader(data))
}
