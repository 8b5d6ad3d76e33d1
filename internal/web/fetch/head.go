package fetch

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/heed/heed/pkg/classify"
)

// maxHead bounds an answer's status line and headers, with any 1xx before them.
const maxHead = 256 << 10

var errHeadTooLarge = fail(classify.Permanent, CodeTooLarge, fmt.Sprintf("the answer's headers are larger than %d KiB", maxHead>>10))

// A head is the status line and headers of an HTTP/1 answer.
type head struct {
	status    int
	header    http.Header
	size      int  // bytes read, also when reading failed
	keepAlive bool // never when there is doubt about where the body ends
}

// readHead reads the final head, passing over interim ones. It may use scratch.
func readHead(r *bufio.Reader, scratch []byte) (head, error) {
	size := 0
	for {
		block, err := readBlock(r, scratch[:0], maxHead-size)
		size += len(block)
		if err != nil {
			return head{size: size}, err
		}
		h, err := parseHead(string(block))
		h.size = size
		if err != nil || h.status >= http.StatusOK || h.status == http.StatusSwitchingProtocols {
			return h, err
		}
	}
}

// readBlock appends lines up to an empty one. It gives up at once on what is not HTTP.
func readBlock(r *bufio.Reader, block []byte, limit int) ([]byte, error) {
	begun := false // empty lines before the status line do not end the block
	for start := 0; ; {
		piece, err := r.ReadSlice('\n')
		block = append(block, piece...)
		if len(block) > limit {
			return block, errHeadTooLarge
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		line := bytes.TrimRight(block[start:], "\r\n")
		if !begun && len(line) > 0 && !bytes.HasPrefix(line, []byte("HTTP/")[:min(len(line), 5)]) {
			return block, notHTTP(string(line))
		}
		if err != nil || begun && len(line) == 0 {
			return block, err
		}
		begun, start = begun || len(line) > 0, len(block)
	}
}

func notHTTP(line string) error {
	return fail(classify.Transport, CodeBadResponse, fmt.Sprintf("the answer is not HTTP: it starts with %.40q", line))
}

// parseHead skips a header line that it cannot read, as browsers do. Names and
// values are parts of text, so a head costs few allocations.
func parseHead(text string) (head, error) {
	statusLine, rest, _ := strings.Cut(strings.TrimLeft(text, "\r\n"), "\n")
	version, code, _ := strings.Cut(statusLine, " ")
	code, _, _ = strings.Cut(strings.TrimSpace(code), " ")
	code, _, _ = strings.Cut(code, ".") // IIS adds its own, as in 403.14
	status, err := strconv.Atoi(code)
	if err != nil || status < 100 || status > 999 {
		return head{}, notHTTP(strings.TrimSpace(statusLine))
	}

	lines := strings.Count(rest, "\n")
	header, values := make(http.Header, min(lines, 64)), make([]string, 0, lines)
	var last []string // the values of the line before
	wellFormed := true
	for line := range strings.Lines(rest) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" {
			break
		}
		if strings.IndexByte(line, '\r') >= 0 || strings.IndexByte(line, 0) >= 0 {
			line, wellFormed = blankOut.Replace(line), false
		}
		if last != nil && (line[0] == ' ' || line[0] == '\t') {
			last[len(last)-1] += " " + trimBlanks(line)
			continue
		}
		name, value, ok := strings.Cut(line, ":")
		name = trimBlanks(name)
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			wellFormed, last = false, nil
			continue
		}
		name, value = http.CanonicalHeaderKey(name), trimBlanks(value)
		last = header[name]
		if last != nil {
			last = append(last, value)
		} else {
			values = append(values, value)
			last = values[len(values)-1 : len(values) : len(values)]
		}
		header[name] = last
	}

	// RFC 9112, 6.1 and 6.3: something on the way may have framed such an answer differently.
	if header["Transfer-Encoding"] != nil && (header["Content-Length"] != nil || version != "HTTP/1.1") {
		wellFormed = false
	}
	connection := header["Connection"]
	persistent := version == "HTTP/1.1" || httpguts.HeaderValuesContainsToken(connection, "keep-alive")
	keepAlive := wellFormed && persistent && !httpguts.HeaderValuesContainsToken(connection, "close")
	return head{status: status, header: header, keepAlive: keepAlive}, nil
}

// blankOut removes what RFC 9110, 5.5 forbids in a header's value.
var blankOut = strings.NewReplacer("\r", " ", "\x00", " ")

func trimBlanks(s string) string { return strings.Trim(s, " \t") }

// contentLength returns -1 if the length is not stated or cannot be read.
func contentLength(h http.Header) (int64, error) {
	length := int64(-1)
	for _, line := range h["Content-Length"] {
		for value := range strings.SplitSeq(line, ",") {
			n, err := strconv.ParseInt(trimBlanks(value), 10, 64)
			if err != nil || n < 0 {
				continue
			}
			if length >= 0 && n != length {
				return -1, fail(classify.Corrupt, CodeBadResponse, fmt.Sprintf("Content-Length is given as both %d and %d", length, n))
			}
			length = n
		}
	}
	return length, nil
}

// skipTrailer reads past what follows the last chunk.
func skipTrailer(r *bufio.Reader) error {
	for size := 0; size <= maxHead; {
		line, err := r.ReadSlice('\n')
		if err != nil || len(bytes.TrimRight(line, "\r\n")) == 0 {
			return err
		}
		size += len(line)
	}
	return errHeadTooLarge
}
