package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
)

// MaxPage is the most items that one page holds.
const MaxPage = 1000

const (
	defaultPage = 100
	unbounded   = math.MaxInt64 / 2
)

// A Lister returns up to limit items whose names come after a name, in order.
type Lister[T any] func(ctx context.Context, after string, limit int) ([]T, error)

func replyPage[T any](w http.ResponseWriter, r *http.Request, list Lister[T], name func(T) string) error {
	size, err := number(r, "limit", defaultPage, 1, MaxPage)
	if err != nil {
		return err
	}
	items, err := list(r.Context(), r.URL.Query().Get("after"), int(size)+1)
	if err != nil {
		return err
	}
	page := Page[T]{Items: append([]T{}, items...)}
	if len(items) > int(size) {
		page.Items, page.Next = items[:size], name(items[size-1])
	}
	return reply(w, http.StatusOK, page)
}

// number reads a parameter of the query.
func number(r *http.Request, name string, otherwise, least, most int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, invalid(fmt.Errorf("%s must be a whole number from %d to %d", name, least, most))
	}
	return n, nil
}
