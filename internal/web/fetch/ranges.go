package fetch

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/heed/heed/pkg/classify"
)

var byteRangeSyntax = regexp.MustCompile(`(?i)^bytes[ =:]*(\d{1,18})-\d+/(?:(\d{1,18})|\*)$`)

// A byteRange is what Content-Range says of a body: where it starts in the
// whole, and the length of that, or -1 if the server does not know.
type byteRange struct{ start, total int64 }

// byteRangeOf finds none in a range of other units, by which some APIs number their rows.
func byteRangeOf(h http.Header) (r byteRange, ok bool) {
	match := byteRangeSyntax.FindStringSubmatch(h.Get("Content-Range"))
	if match == nil {
		return r, false
	}
	r.start, _ = strconv.ParseInt(match[1], 10, 64) // 18 digits always fit
	r.total = -1
	if match[2] != "" {
		r.total, _ = strconv.ParseInt(match[2], 10, 64)
	}
	return r, true
}

// checkWhole fails a body that is only a part, unless the caller's own Range asked for one.
func (x *exchange) checkWhole() error {
	r := &x.resp
	if r.Status/100 != 2 || x.req.Method == http.MethodHead || x.field("Range") != nil && x.req.Resume.From == 0 {
		return nil
	}
	partial := r.Status == http.StatusPartialContent
	part, inBytes := byteRangeOf(r.Header)
	switch end := r.Offset + r.Body.Size(); {
	case inBytes && end < part.total:
		return unaskedPart(fmt.Sprintf("%d of the %d bytes", end, part.total))
	case inBytes && partial && part.total < 0:
		return unaskedPart(fmt.Sprintf("a part, of %d bytes,", end))
	case partial && r.Header["Content-Range"] == nil && !strings.Contains(r.Header.Get("Content-Type"), "json"):
		return unaskedPart("a part") // in JSON it is one page of an API's rows
	}
	return nil
}

func unaskedPart(what string) error {
	return fail(classify.Corrupt, classify.CodeCutBody, "the server sent only "+what+" of the body")
}
