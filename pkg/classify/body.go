package classify

import (
	"bytes"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// A format is what a Content-Type claims a body to be.
type format int

const (
	formatOther format = iota // never looked into
	formatHTML                // also a body with no Content-Type
	formatJSON
	formatXML
	formatText
)

func formatOf(contentType string) format {
	mediaType, _, _ := strings.Cut(contentType, ";")
	switch mediaType = strings.ToLower(strings.TrimSpace(mediaType)); mediaType {
	case "", "text/html", "application/xhtml+xml":
		return formatHTML
	case "application/json", "text/json":
		return formatJSON
	case "application/xml", "text/xml":
		return formatXML
	case "text/plain":
		return formatText
	}
	if strings.HasSuffix(mediaType, "+json") {
		return formatJSON
	}
	return formatOther
}

// judgeBody returns the body's verdict, if it overrules the head's. Under a 2xx
// any finding does. An error status gives way only to a wall or a throttle.
func judgeBody(r *Response, l limits) (Verdict, bool) {
	contentType := first(r.Header, "Content-Type")
	claimed := formatOf(contentType)
	if claimed == formatOther || !hasWholeMeaning(r) {
		return Verdict{}, false
	}
	body := asciiCompatible(r.Body, contentType)
	markup := bytes.HasPrefix(body, []byte("<"))

	var v Verdict
	var ok bool
	switch {
	case bytes.HasPrefix(body, []byte("{")):
		v, ok = judgeJSON(r, body, l)
	case bytes.HasPrefix(body, []byte("[")):
		// A JSON array is data, whatever text or markup its strings hold.
	case !markup && len(body) <= shortText:
		v, ok = judgeText(r, string(body), l)
	case !markup && claimed == formatJSON:
	case claimed == formatText && r.Status/100 == 2:
		// The source of a page, served as text, is data whatever it holds.
	default:
		v, ok = judgeXML(r, body, l)
		if !ok && claimed != formatXML {
			v, ok = judgeHTML(r, body, l)
		}
	}
	if !ok && claimed == formatJSON && r.Status/100 == 2 {
		return brokenJSON(r, body)
	}
	return v, ok
}

// hasWholeMeaning is false where the body is absent by design, or is a range
// that may begin and end anywhere.
func hasWholeMeaning(r *Response) bool {
	switch r.Status {
	case http.StatusNoContent, http.StatusResetContent, http.StatusPartialContent, http.StatusNotModified:
		return false
	}
	return r.Method != http.MethodHead
}

// asciiCompatible returns body without its byte order mark or leading space,
// in an encoding whose markup is ASCII. Only UTF-16 needs converting for that.
func asciiCompatible(body []byte, contentType string) []byte {
	if order, ok := utf16Order(body, contentType); ok {
		if decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	return bytes.TrimLeft(bytes.TrimPrefix(body, []byte("\uFEFF")), " \t\r\n")
}

// utf16Order trusts a byte order mark, or a label that the first character bears out.
func utf16Order(body []byte, contentType string) (unicode.Endianness, bool) {
	if len(body) < 2 {
		return unicode.LittleEndian, false
	}
	switch a, b := body[0], body[1]; {
	case a == 0xFF && b == 0xFE, a == 0xFE && b == 0xFF:
		return unicode.LittleEndian, true // the mark overrides the order
	case a == 0:
		return unicode.BigEndian, strings.Contains(strings.ToLower(contentType), "utf-16")
	case b == 0:
		return unicode.LittleEndian, strings.Contains(strings.ToLower(contentType), "utf-16")
	}
	return unicode.LittleEndian, false
}
