package stall_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heed/heed/internal/record/store/stall"
)

const limit, pieces, pieceSize = time.Minute, 8, 64 << 10

// serve takes a request's body and then sends an answer's, a piece at a time. It rests before each
// piece, and for too long before the one numbered stallAt.
func serve(conn net.Conn, stallAt int) {
	defer func() { _ = conn.Close() }()
	req, err := http.ReadRequest(bufio.NewReader(conn))
	piece := make([]byte, pieceSize)
	for i := 0; i < 2*pieces && err == nil; i++ {
		if time.Sleep(limit / 2); i == stallAt {
			time.Sleep(limit)
		}
		if i == pieces {
			_, _ = fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", pieces*pieceSize)
		}
		if i < pieces {
			_, err = io.ReadFull(req.Body, piece)
		} else {
			_, err = conn.Write(piece)
		}
	}
}

func TestOnlyATransferThatStopsFails(t *testing.T) {
	const never = -1
	for name, stallAt := range map[string]int{"never": never, "upload": 2, "headers": pieces, "download": pieces + 2} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var server sync.WaitGroup
				defer server.Wait()
				transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
					ours, theirs := net.Pipe()
					server.Go(func() { serve(theirs, stallAt) })
					return ours, nil
				}}
				stall.Limit(transport, limit)
				resp, err := (&http.Client{Transport: transport}).Post("http://store.example", "", bytes.NewReader(make([]byte, pieces*pieceSize)))
				if err == nil {
					_, err = io.Copy(io.Discard, resp.Body)
					_ = resp.Body.Close()
				}
				if (err == nil) != (stallAt == never) {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}
