// Package view has the parts that the report and the dashboard share: their look, their charts and
// tables, and the policy that keeps a page from loading or running anything else.
//
// Every word that a site or a list wrote goes through html/template as text, and no URL of a site is
// ever made a link.
package view

import (
	"crypto/sha256"
	_ "embed" // for the style and the parts
	"encoding/base64"
	"fmt"
	"html/template"
	"io/fs"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/heed/heed/internal/ui/history"
	"github.com/heed/heed/internal/ui/progress"
)

var (
	//go:embed style.css
	style string
	//go:embed parts.html
	parts string
)

// Policy is a Content-Security-Policy that allows the shared style and nothing else.
var Policy = "default-src 'none'; base-uri 'none'; img-src data:; style-src " + Hash(style)

// Hash names an inline script or style in a Content-Security-Policy.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Templates parses embedded pages together with the shared parts. It panics if they are malformed.
func Templates(pages fs.FS, pattern string, own template.FuncMap) *template.Template {
	shared := template.New("parts").Funcs(own).Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"text":    func(s string) string { return progress.Line(history.Clip(s)) },
		"words":   func(s string) string { return strings.ReplaceAll(s, "_", " ") },
		"count":   progress.Count,
		"plural":  progress.Plural,
		"span":    progress.Span,
		"limit":   limit,
		"pace":    progress.Pace,
		"percent": Percent,
		"latency": Latency,
		"cost":    Cost,
		"millis":  func(ms int64) string { return Latency(max(time.Duration(ms)*time.Millisecond, 1)) },
		"size":    func(n int64) string { return humanize.Bytes(uint64(max(n, 0))) },
		"clock":   func(t time.Time) string { return t.Local().Format(time.DateTime) },
		"zone":    func(t time.Time) string { return t.Local().Format("MST (-07:00)") },
		"shares":  shares,
		"figure":  func(label string, n int) figure { return figure{label, n} },
	})
	return template.Must(template.Must(shared.Parse(parts)).ParseFS(pages, pattern))
}

// A figure is a count with the name of its column.
type figure struct {
	Label string
	N     int
}

// None stands for a figure that there is nothing to work out from.
const None = "–"

// Percent writes a share. Only all is 100%, and only none is 0%.
func Percent(part, whole int) string {
	switch share := 100 * float64(part) / float64(whole); {
	case whole == 0:
		return None
	case part == 0, part == whole:
		return fmt.Sprintf("%.0f%%", share)
	default:
		return fmt.Sprintf("%.1f%%", min(max(share, 0.1), 99.9))
	}
}

// limit writes a rate that may be unknown or unlimited.
func limit(perSecond float64) string { return strings.Replace(progress.Limit(perSecond), "-", None, 1) }

// Latency writes a short time.
func Latency(d time.Duration) string {
	switch {
	case d == 0:
		return None
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d >= time.Minute:
		return progress.Span(d)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// Cost writes an amount in the currency of the config's prices, with the digits that a small one needs.
func Cost(amount float64) string {
	switch {
	case amount == 0:
		return None
	case amount < 0.0001:
		return "<0.0001"
	case amount < 1:
		return fmt.Sprintf("%.4f", amount)
	}
	return fmt.Sprintf("%.2f", amount)
}
