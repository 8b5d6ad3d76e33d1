package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const utf8Mark = "\uFEFF"

// otherFormats are what people pass by mistake, by their first bytes.
var otherFormats = []struct{ mark, advice string }{
	{"\xd0\xcf\x11\xe0", "an .xls file or a workbook with a password: save it as .xlsx without one, or as CSV"},
	{"\x28\xb5\x2f\xfd", "packed with zstd: unpack it first"},
	{"\xfd7zXZ", "packed with xz: unpack it first"},
	{"BZh9", "packed with bzip2: unpack it first"},
	{"%PDF-", "a PDF file: save the list as text or CSV"},
	{`{\rtf`, "rich text: save it as plain text"},
	{"<?xml", "XML: to fetch a sitemap's pages, list its URL and set follow.sitemaps"},
	{"<!DOCTYPE", "a web page: save the list as text or CSV"},
	{"<!doctype", "a web page: save the list as text or CSV"},
	{"<html", "a web page: save the list as text or CSV"},
}

// decode converts r, which starts with head, from the encoding that is marked,
// named or evident. Other text passes unchanged, for repair to check.
func decode(r io.Reader, head, named string) (io.Reader, error) {
	for _, format := range otherFormats {
		if strings.HasPrefix(strings.TrimPrefix(head, utf8Mark), format.mark) {
			return nil, errors.New("this is " + format.advice)
		}
	}
	switch wide := wideEncoding(head); {
	case strings.HasPrefix(head, utf8Mark):
		_, err := io.CopyN(io.Discard, r, int64(len(utf8Mark)))
		return r, err
	case wide != nil:
		return wide.NewDecoder().Reader(r), nil
	case isBinary(head):
		return nil, errors.New("this is not text: a list is text, CSV, TSV, JSON, JSON Lines or .xlsx")
	case named == "":
		return r, nil
	}
	text, err := charset.NewReaderLabel(named, r)
	if err != nil {
		return nil, fmt.Errorf("--encoding %q is unknown: want one such as windows-1250 or shift_jis", named)
	}
	return text, nil
}

// wideEncoding returns the UTF-16 or UTF-32 that head is in, or nil. unicode.BOMOverride knows neither
// UTF-32 nor UTF-16 without a mark, which is told here by its ASCII: every second byte is zero.
func wideEncoding(head string) encoding.Encoding {
	var zeros [2]int
	for i := range len(head) {
		if head[i] == 0 {
			zeros[i%2]++
		}
	}
	mostly := func(side int) bool { return zeros[side] > len(head)/8 && zeros[side] > 4*zeros[1-side] }
	switch {
	case strings.HasPrefix(head, "\xff\xfe\x00\x00"), strings.HasPrefix(head, "\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case strings.HasPrefix(head, "\xff\xfe"), strings.HasPrefix(head, "\xfe\xff"), mostly(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case mostly(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

func isBinary(head string) bool {
	controls := 0
	for _, c := range []byte(strings.TrimRight(head, "\x00\x1a")) { // padding, and DOS's end of file
		if c < ' ' && !strings.ContainsRune("\t\n\v\f\r", rune(c)) {
			controls++
		}
	}
	return controls > 2 && controls > len(head)/20
}

// repair returns text as UTF-8. It judges each line alone, because a list may
// be ASCII for a million lines first, or be joined from several files.
func (p *parser) repair(line int, text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	if p.codePage == nil {
		p.codePage = guessCodePage(text)
		p.notice("line %d is not UTF-8: reading it as %v; --encoding names another", line, p.codePage)
	}
	repaired, _ := p.codePage.NewDecoder().Bytes(text) // a code page takes any byte
	return string(repaired)
}

// guessCodePage takes four accented letters in a row for a Cyrillic word. A statistical detector
// needs far more text than the one name or title that a line has.
func guessCodePage(text []byte) *charmap.Charmap {
	run := 0
	for _, c := range text {
		run++
		if c < 0xC0 {
			run = 0
		}
		if run == 4 {
			return charmap.Windows1251
		}
	}
	return charmap.Windows1252
}
