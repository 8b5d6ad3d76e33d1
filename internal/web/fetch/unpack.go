package fetch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is four times what RFC 9659 lets a server use.
const maxZstdWindow = 32 << 20

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// An unpacker fills a body from one format. It ignores bytes after the
// format's own end, which servers add by mistake.
type unpacker func(into, packed *Body, limit int64) error

type gzipDecoder struct {
	in     bufio.Reader
	member gzip.Reader
}

// The decoders of the formats that are common enough to be worth keeping.
var (
	gzipDecoders   = sync.Pool{New: func() any { return new(gzipDecoder) }}
	brotliDecoders = sync.Pool{New: func() any { return brotli.NewReader(nil) }}
	zstdDecoders   = sync.Pool{New: func() any {
		// It fails only for a bad option. With a concurrency of 1 it starts no goroutine, so it needs no closing.
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return d
	}}
)

func unpackGzip(into, packed *Body, limit int64) error {
	d, _ := gzipDecoders.Get().(*gzipDecoder)
	defer gzipDecoders.Put(d)
	d.in.Reset(packed.Reader())
	for {
		if err := d.member.Reset(&d.in); err != nil {
			return err
		}
		d.member.Multistream(false)
		if err := into.fill(&d.member, limit); err != nil {
			return err
		}
		if next, _ := d.in.Peek(len(gzipMagic)); !bytes.Equal(next, gzipMagic) {
			return nil
		}
	}
}

func unpackZlib(into, packed *Body, limit int64) error {
	d, err := zlib.NewReader(packed.Reader())
	if err != nil {
		return err
	}
	return into.fill(d, limit)
}

func unpackDeflate(into, packed *Body, limit int64) error {
	return into.fill(flate.NewReader(packed.Reader()), limit)
}

// errAfterBrotli is what the decoder says of bytes after a complete stream. It
// does not export the error, so it is drawn from an empty stream and one byte more.
var errAfterBrotli = sync.OnceValue(func() error {
	_, err := io.ReadAll(brotli.NewReader(bytes.NewReader([]byte{0x06, 0})))
	return err
})

func unpackBrotli(into, packed *Body, limit int64) error {
	d, _ := brotliDecoders.Get().(*brotli.Reader)
	if err := d.Reset(packed.Reader()); err != nil {
		return err
	}
	err := into.fill(d, limit)
	if err == nil {
		brotliDecoders.Put(d)
	}
	if into.Size() > 0 && errors.Is(err, errAfterBrotli()) {
		return nil
	}
	return err
}

func unpackZstd(into, packed *Body, limit int64) error {
	d, _ := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(d)
	if err := d.Reset(packed.Reader()); err != nil {
		return err
	}
	err := into.fill(d, limit)
	if into.Size() > 0 && (errors.Is(err, zstd.ErrMagicMismatch) || errors.Is(err, io.ErrUnexpectedEOF) && endsInStrayBytes(d, packed)) {
		return nil
	}
	return err
}

// endsInStrayBytes tells up to three stray bytes, such as a line end, from a cut
// frame. Given three more, the decoder sees that they start no frame; a cut
// frame would swallow at least one of them.
func endsInStrayBytes(d *zstd.Decoder, packed *Body) bool {
	if d.Reset(io.MultiReader(packed.Reader(), bytes.NewReader([]byte{0, 0, 0}))) != nil {
		return false
	}
	_, err := io.Copy(io.Discard, d)
	return errors.Is(err, zstd.ErrMagicMismatch)
}
