package api

import (
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/heed/heed/internal/record/store"
)

// stallTimeout is how long a client may send nothing, or take nothing. A list or a job's results
// may take as long as they keep moving.
const stallTimeout = time.Minute

// limit bounds the size of a request's body, and the time that either side of it may stall.
func limit(w http.ResponseWriter, r *http.Request, maxBody int64) (http.ResponseWriter, *http.Request) {
	conn := http.NewResponseController(w)
	if r.ContentLength != 0 {
		r = r.WithContext(r.Context())
		r.Body = &movingBody{ReadCloser: http.MaxBytesReader(w, r.Body, maxBody), conn: conn}
	}
	return movingWriter{w, conn}, r
}

type movingBody struct {
	io.ReadCloser
	conn  *http.ResponseController
	ended bool
}

func (b *movingBody) Read(p []byte) (int, error) {
	if !b.ended { // from then on the server reads by itself, and a deadline would cancel the request
		_ = b.conn.SetReadDeadline(time.Now().Add(stallTimeout))
	}
	n, err := b.ReadCloser.Read(p)
	b.ended = err != nil
	return n, err
}

type movingWriter struct {
	http.ResponseWriter
	conn *http.ResponseController
}

func (w movingWriter) WriteHeader(code int) {
	_ = w.conn.SetWriteDeadline(time.Now().Add(stallTimeout))
	w.ResponseWriter.WriteHeader(code)
}

func (w movingWriter) Write(p []byte) (int, error) {
	_ = w.conn.SetWriteDeadline(time.Now().Add(stallTimeout))
	return w.ResponseWriter.Write(p)
}

// filePiece is how much of a file a client must take within stallTimeout.
const filePiece = 1 << 20

// sendFile answers with part of a file. With its length stated, net/http leaves the copying to the system.
func (w movingWriter) sendFile(file store.FileRange) error {
	w.Header().Set("Content-Length", strconv.FormatInt(file.N, 10))
	for left := file.N; left > 0; left -= filePiece {
		_ = w.conn.SetWriteDeadline(time.Now().Add(stallTimeout))
		if _, err := io.CopyN(w.ResponseWriter, file.R, min(left, filePiece)); err != nil {
			return err
		}
	}
	return nil
}

// Unwrap is for http.ResponseController.
func (w movingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
