package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// richText is a string, whole or in runs of different fonts.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

var escape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func (t richText) String() string {
	text := t.Text + strings.Join(t.Runs, "")
	if !strings.Contains(text, "_x") {
		return text
	}
	return escape.ReplaceAllStringFunc(text, func(match string) string {
		code, _ := strconv.ParseUint(match[2:6], 16, 16) // escape has checked it
		// Only what XML cannot hold is escaped, and the "_" of a lookalike. The
		// rest, such as "_x1200_" in an image's name, was never escaped.
		if code >= ' ' && code != '_' {
			return match
		}
		return string(rune(code))
	})
}

func (b *Book) text(c cell) (string, error) {
	switch c.Type {
	case "s":
		if c.Value == "" {
			return "", nil
		}
		i, err := strconv.Atoi(strings.TrimSpace(c.Value))
		if err != nil || i < 0 || i >= len(b.strings) {
			return "", fmt.Errorf("the workbook is damaged: it lacks the text of cell %.12s", c.Ref)
		}
		return b.strings[i], nil
	case "inlineStr":
		return c.Inline.String(), nil
	case "b":
		return strings.ToUpper(strconv.FormatBool(c.Value == "1")), nil
	case "", "n":
		var f format
		if c.Style >= 0 && c.Style < len(b.styles) {
			f = b.styles[c.Style]
		}
		return f.show(c.Value, b.in1904), nil
	}
	return c.Value, nil
}

// A format is the part of a number's style that changes what it means.
type format struct {
	date, clock bool
	digits      int // padded with zeros, as postcodes and article numbers are
}

func (b *Book) readStyles(part string) error {
	formats := map[string]format{
		"14": {date: true}, "15": {date: true}, "16": {date: true}, "17": {date: true}, "22": {date: true, clock: true},
		"18": {clock: true}, "19": {clock: true}, "20": {clock: true}, "21": {clock: true}, "45": {clock: true}, "47": {clock: true},
	}
	return b.walk(part, visitors{
		"numFmt": func(e element) error {
			formats[e.attr("numFmtId")] = parseFormat(e.attr("formatCode"))
			return b.hold(e.attr("numFmtId"))
		},
		"cellXfs": func(e element) error {
			var list struct {
				Styles []struct {
					Format string `xml:"numFmtId,attr"`
				} `xml:"xf"`
			}
			err := e.decode(&list)
			b.styles = make([]format, len(list.Styles))
			for i, style := range list.Styles {
				b.styles[i] = formats[style.Format]
			}
			return err
		},
	})
}

var literals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)

func parseFormat(code string) format {
	if strings.Trim(code, "0") == "" {
		return format{digits: min(len(code), 30)}
	}
	code = strings.ToLower(literals.ReplaceAllString(code, ""))
	return format{date: strings.ContainsAny(code, "dy"), clock: strings.ContainsAny(code, "hs")}
}

// show writes dates and times as in ISO 8601, and other numbers to the 15
// digits that a spreadsheet shows, with no exponent.
func (f format) show(value string, in1904 bool) string {
	const lastDay = 2958465 // 9999-12-31
	n, err := strconv.ParseFloat(value, 64)
	switch {
	case err != nil:
		return value
	case (f.date || f.clock) && n >= 0 && n <= lastDay:
		return f.moment(n, in1904)
	case strings.Trim(value, "0123456789") == "":
		return strings.Repeat("0", max(0, f.digits-len(value))) + value
	}
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64) // just written as a number
	return strconv.FormatFloat(n, 'f', -1, 64)
}

func (f format) moment(days float64, in1904 bool) string {
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if in1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	at := time.Unix(epoch.Unix()+int64(math.Round(days*86400)), 0).UTC()
	switch {
	case !f.date:
		return at.Format(time.TimeOnly)
	case !f.clock:
		return at.Format(time.DateOnly)
	}
	return at.Format("2006-01-02T15:04:05")
}
