package main

import (
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"time"
)

// Every good page starts and ends like this.
const (
	pageStart = "<!doctype html><html><head><title>Catalogue</title></head><body>"
	pageEnd   = "<footer>End of the catalogue page</footer></body></html>"
)

func tinyPage(path string) string {
	return pageStart + "<h1>Product " + path + "</h1><p>A plain product, in stock, and sent within two days.</p>" + pageEnd
}

func serveTiny(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, tinyPage(r.URL.Path))
}

var tinyPages = tinyBehind(serveTiny)

// tinyBehind is a site whose good pages come from serveTiny.
func tinyBehind(serve http.HandlerFunc) pages {
	return pages{serve: serve, size: len(tinyPage(pathOf(0)))}
}

// realisticPages are 100 kB of HTML, gzipped beforehand, and 100 ms away. The
// lab's processes trust their certificate.
func (l *lab) realisticPages(hosts int, page func(seed uint64, size int) []byte) (pages, error) {
	const size = 100_000
	zipped := make([][]byte, 101)
	for i := range zipped {
		var buffer bytes.Buffer
		w := gzip.NewWriter(&buffer)
		_, err := w.Write(page(uint64(i), size))
		if err := errors.Join(err, w.Close()); err != nil {
			return pages{}, err
		}
		zipped[i] = buffer.Bytes()
	}
	config, err := l.certify(hosts)
	return pages{size: size, tls: config, serve: func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(100 * time.Millisecond)
		body := zipped[numberOf(r)%len(zipped)]
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
	}}, err
}

// catalogue is a page of exactly size bytes, with enough variety not to shrink to nothing.
func catalogue(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	page := []byte(pageStart)
	for len(page) < size-500 {
		page = fmt.Appendf(page, `<div class="product"><a href="/item/%x">Item %d</a><span class="price">%d.99</span><p>In stock, as batch %x.</p></div>`+"\n",
			random.Uint64(), random.IntN(1e6), random.IntN(500), random.Uint64())
	}
	return endAt(page, size)
}

// endAt pads a page and closes it, so that it has exactly size bytes.
func endAt(page []byte, size int) []byte {
	page = append(page, bytes.Repeat([]byte{' '}, size-len(page)-len(pageEnd))...)
	return append(page, pageEnd...)
}

func (l *lab) certify(hosts int) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "bench"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	for i := range hosts {
		template.IPAddresses = append(template.IPAddresses, hostAddr(i).AsSlice())
	}
	der, err := x509.CreateCertificate(cryptorand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	file := l.path("site.pem")
	l.env = append(l.env, "SSL_CERT_FILE="+file)
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	return config, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600)
}
