package fetch

import "io"

// Refill gives the response another body, such as the one that a 304 stands for. It fails if that
// cannot be read to its end, or is longer than limit.
func (r *Response) Refill(from io.Reader, limit int64) error {
	r.Body.free()
	r.Body = newBody()
	return r.Body.fill(from, limit)
}
