package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The grammar of each unit. The JSON Schema uses these too.
const (
	numberSyntax   = `(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)`
	timeUnitSyntax = `(?:ms|s|m|h|d)`
	durationSyntax = `(?:` + numberSyntax + timeUnitSyntax + `)+`
	periodSyntax   = `(?:` + timeUnitSyntax + `|` + durationSyntax + `|sec|second|min|minute|hour|day)`
	rateSyntax     = numberSyntax + ` ?/ ?` + periodSyntax
	volumeSyntax   = `(?:auto|[0-9]+) ?/ ?` + periodSyntax
	percentSyntax  = numberSyntax + ` ?%`
	sizeSyntax     = numberSyntax + ` ?(?:(?:[kKmMgGtT]i?)?B)?`
)

const (
	day = 24 * time.Hour
	// maxDuration leaves room to add durations to each other without overflow.
	maxDuration = 3650 * day
	maxRate     = 1e6 // a second
	maxSize     = 1 << 50
	maxCount    = 1e9
)

var (
	durationPattern = whole(durationSyntax)
	durationPart    = regexp.MustCompile(`(` + numberSyntax + `)(` + timeUnitSyntax + `)`)
	ratePattern     = whole(rateSyntax)
	volumePattern   = whole(volumeSyntax)
	percentPattern  = whole(percentSyntax)
	sizePattern     = whole(sizeSyntax)

	timeUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour,
		"d": day, "day": day,
	}
	sizeUnits = map[string]float64{
		"": 1, "b": 1,
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
)

func whole(syntax string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + syntax + `)$`) }

// number reads text that fits numberSyntax. What is too large reads as infinite.
func number(text string) float64 {
	n, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n
}

// ParseDuration reads a duration above zero, such as 250ms, 1h30m or 30d.
func ParseDuration(text string) (time.Duration, error) {
	if !durationPattern.MatchString(text) {
		return 0, fmt.Errorf("%s is not a duration: want one such as 250ms, 10s, 1h30m or 30d", show(text))
	}
	var sum float64
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		sum += number(part[1]) * float64(timeUnits[part[2]])
	}
	if sum < 1 || sum > float64(maxDuration) {
		return 0, fmt.Errorf("%s is out of range: a duration is above zero and at most 3650d", show(text))
	}
	return time.Duration(math.Round(sum)), nil
}

// parsePeriod reads what follows the slash of a rate: a duration, or a unit alone.
func parsePeriod(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if unit, ok := timeUnits[text]; ok {
		return unit, nil
	}
	return ParseDuration(text)
}

// Rate is N requests in each Per, evenly spread.
type Rate struct {
	N   float64       `json:"n"`
	Per time.Duration `json:"per"`
}

// ParseRate reads a rate such as 5/s, 30/m or 100/10s.
func ParseRate(text string) (Rate, error) {
	if !ratePattern.MatchString(text) {
		return Rate{}, fmt.Errorf("%s is not a rate: want one such as 5/s, 30/m or 100/10s", show(text))
	}
	count, period, _ := strings.Cut(text, "/")
	per, err := parsePeriod(period)
	if err != nil {
		return Rate{}, err
	}
	r := Rate{N: number(count), Per: per}
	if r.PerSecond() < 1/maxDuration.Seconds() || r.PerSecond() > maxRate {
		return Rate{}, fmt.Errorf("%s is out of range: a rate is above zero and at most 1000000/s", show(text))
	}
	return r, nil
}

// PerSecond returns the rate in requests a second; 0 for the zero Rate.
func (r Rate) PerSecond() float64 {
	if r.Per <= 0 {
		return 0
	}
	return r.N / r.Per.Seconds()
}

// String returns the rate as [ParseRate] reads it.
func (r Rate) String() string {
	count, unit := float64(r.Per)/float64(time.Millisecond), "ms"
	for _, name := range []string{"d", "h", "m", "s"} {
		if r.Per%timeUnits[name] == 0 {
			count, unit = float64(r.Per/timeUnits[name]), name
			break
		}
	}
	if count != 1 {
		unit = strconv.FormatFloat(count, 'f', -1, 64) + unit
	}
	return strconv.FormatFloat(r.N, 'f', -1, 64) + "/" + unit
}

func parseVolume(text string) (Volume, error) {
	if text == "auto" {
		return Volume{Auto: true, Window: time.Hour}, nil
	}
	if !volumePattern.MatchString(text) {
		return Volume{}, fmt.Errorf("%s is not a volume: want one such as 200/1h or auto/1h", show(text))
	}
	count, period, _ := strings.Cut(text, "/")
	window, err := parsePeriod(period)
	if err != nil {
		return Volume{}, err
	}
	if strings.HasPrefix(count, "auto") {
		return Volume{Auto: true, Window: window}, nil
	}
	limit := number(count)
	if limit < 1 || limit > maxCount {
		return Volume{}, fmt.Errorf("%s is out of range: a volume is from 1 to 1000000000 requests", show(text))
	}
	return Volume{Limit: int(limit), Window: window}, nil
}

// parsePercent reads a share from 0% to 100%, and returns it as 0 to 1.
func parsePercent(text string) (float64, error) {
	if percentPattern.MatchString(text) {
		if percent := number(strings.TrimSuffix(text, "%")); percent <= 100 {
			return percent / 100, nil
		}
	}
	return 0, fmt.Errorf("%s is not a percentage from 0%% to 100%%, such as 20%%", show(text))
}

// parseShare is parsePercent without 0%.
func parseShare(text string) (float64, error) {
	share, err := parsePercent(text)
	if err == nil && share == 0 {
		return 0, fmt.Errorf("%s is out of range: want more than 0%%", show(text))
	}
	return share, err
}

func parseBudget(text string) (RetryBudget, error) {
	switch {
	case strings.Contains(text, "/"):
		rate, err := ParseRate(text)
		return RetryBudget{Rate: rate}, err
	case strings.Contains(text, "%"):
		share, err := parseShare(text)
		return RetryBudget{Share: share}, err
	}
	return RetryBudget{}, fmt.Errorf("%s is not a budget: want a share of the pace, such as 20%%, or a rate, such as 100/1h", show(text))
}

// parseSize reads a number of bytes, which may be 0.
func parseSize(text string) (int64, error) {
	if !sizePattern.MatchString(text) {
		return 0, fmt.Errorf("%s is not a size: want one such as 200B, 64kB or 32MiB", show(text))
	}
	unit := strings.TrimLeft(text, "0123456789. ")
	size := number(strings.TrimSuffix(text, unit)) * sizeUnits[strings.ToLower(unit)]
	if size > maxSize {
		return 0, fmt.Errorf("%s is out of range: a size is at most 1024TiB", show(text))
	}
	return int64(math.Round(size)), nil
}

// ParseLimit reads a size above 0, such as 4GiB.
func ParseLimit(text string) (int64, error) {
	size, err := parseSize(text)
	if err == nil && size == 0 {
		return 0, fmt.Errorf("%s is out of range: want at least 1B", show(text))
	}
	return size, err
}

// parseBandwidth returns bytes a second.
func parseBandwidth(text string) (int64, error) {
	amount, period, _ := strings.Cut(text, "/")
	size, sizeErr := parseSize(strings.TrimSpace(amount))
	per, periodErr := parsePeriod(period)
	if sizeErr != nil || periodErr != nil {
		return 0, fmt.Errorf("%s is not a bandwidth: want one such as 500kB/s or 5MiB/s", show(text))
	}
	perSecond := float64(size) / per.Seconds()
	if perSecond < 1 || perSecond > maxSize {
		return 0, fmt.Errorf("%s is out of range: a bandwidth is from 1B/s to 1024TiB/s", show(text))
	}
	return int64(perSecond), nil
}
