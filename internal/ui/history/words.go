package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/heed/heed/internal/ui/progress"
)

// margin is the share of a limit that a suggested setting uses.
const margin = 0.9

func sentence(text string) string {
	if text == "" {
		return ""
	}
	if word, _, _ := strings.Cut(text, " "); strings.ContainsAny(word, "./_") { // a URL, a host or a key
		return text + "."
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:] + "."
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return progress.Count(n) + " times"
}

func of(part, whole int) string { return progress.Count(part) + " of " + progress.Count(whole) }

// maxRate is the setting that keeps a margin under a limit, in requests a second.
func maxRate(limit float64) string {
	unit, seconds := progress.PaceUnit(margin * limit)
	n := margin * limit * seconds
	if n < 10 {
		n = max(math.Floor(n*10)/10, 0.1)
	} else {
		n = math.Floor(n)
	}
	return "max_rate: " + strconv.FormatFloat(n, 'f', -1, 64) + unit
}

// wholeSpan rounds a duration up to whole minutes or hours, as a config writes it.
func wholeSpan(d time.Duration) string {
	if d > 50*time.Minute {
		return fmt.Sprintf("%.0fh", math.Ceil(d.Hours()))
	}
	return fmt.Sprintf("%.0fm", max(1, math.Ceil(d.Minutes())))
}

// quantile is that of a measure over items, of which there must be some.
func quantile[T any, N cmp.Ordered](items []T, q float64, measure func(T) N) N {
	values := make([]N, len(items))
	for i, item := range items {
		values[i] = measure(item)
	}
	slices.Sort(values)
	return values[int(math.Round(q*float64(len(values)-1)))]
}
