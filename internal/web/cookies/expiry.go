package cookies

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	longAgo      = 1 // in Unix seconds, where 0 would be never
	maxCookieAge = 400 * 24 * 60 * 60
)

// expiryByAge reads a Max-Age into Unix seconds, or gives 0 if it cannot.
func expiryByAge(text string, now time.Time) int64 {
	digits := strings.TrimPrefix(text, "-")
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return 0
	}
	seconds, _ := strconv.ParseInt(text, 10, 64) // the nearest, if it is out of range
	if seconds <= 0 {
		return longAgo
	}
	return now.Unix() + min(seconds, maxCookieAge)
}

var (
	clockWord = regexp.MustCompile(`^(\d\d?):(\d\d?):(\d\d?)(?:\D|$)`)
	months    = strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")
)

// expiryByDate reads an Expires into Unix seconds, or gives 0 if it cannot. Under RFC 6265, 5.1.1,
// each part is the first word of its shape, in whatever order, and the zone is always UTC.
func expiryByDate(text string) int64 {
	var clock []string
	day, month, year := -1, -1, -1
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), partsDate) {
		if clock == nil {
			clock = clockWord.FindStringSubmatch(word)
			if clock != nil {
				continue
			}
		}
		switch digits := len(word) - len(strings.TrimLeft(word, "0123456789")); {
		case day < 0 && 1 <= digits && digits <= 2:
			day = number(word[:digits])
		case month < 0 && digits == 0:
			month = slices.Index(months, word[:min(len(word), 3)])
		case year < 0 && 2 <= digits && digits <= 4:
			year = number(word[:digits])
		}
	}
	switch {
	case clock == nil || min(day, month, year) < 0:
		return 0
	case year < 70:
		year += 2000
	case year < 100:
		year += 1900
	}
	hour, minute, second := number(clock[1]), number(clock[2]), number(clock[3])
	at := time.Date(year, time.Month(month+1), day, hour, minute, second, 0, time.UTC)
	if year < 1601 || at.Day() != day || hour > 23 || minute > 59 || second > 59 {
		return 0
	}
	return max(at.Unix(), longAgo)
}

// partsDate reports whether c stands between the words of a date in lower case.
func partsDate(c rune) bool {
	return c == '\t' || ' ' <= c && c < '0' || ':' < c && c < 'a' || 'z' < c && c <= '~'
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // at most four, so it cannot fail
	return n
}
