package robots

import (
	"regexp"
	"slices"
	"strings"
)

// nameLetters make up the name that a user agent starts with: "heed" in "heed/1.0 (+https://example.com)".
const nameLetters = "abcdefghijklmnopqrstuvwxyz0123456789_-"

var (
	// compatible finds the name that RFC 9309, 2.2.1 puts in a browser-like User-Agent.
	compatible = regexp.MustCompile(`(?i)\bcompatible[;,]\s*([\w-]+)`)
	// product finds each name that has a version, or that calls itself a bot.
	product = regexp.MustCompile(`(?i)(?:^|[\s(;,])(?:([a-z][\w-]*)/v?\d|([\w-]*(?:bot|crawler|spider))(?:[\s);,]|$))`)

	browserWords = strings.Fields(`applewebkit build chrome chromium crios edg edge firefox fxios gecko
		headlesschrome khtml konqueror mobile mozilla msie opera opr presto safari trident version`)
)

// Name returns the name that robots.txt knows a User-Agent by, in lower case. That is its first
// word, unless it starts as a browser's does and names a bot further on: both "pricebot/1.0" and
// "Mozilla/5.0 (compatible; PriceBot/1.0)" are "pricebot".
func Name(userAgent string) string {
	userAgent = strings.ToLower(strings.TrimSpace(userAgent))
	first := strings.TrimSuffix(userAgent, strings.TrimLeft(userAgent, nameLetters))
	if first != "mozilla" {
		return first
	}
	for _, form := range []*regexp.Regexp{compatible, product} {
		for _, match := range form.FindAllStringSubmatch(userAgent, -1) {
			if name := strings.Join(match[1:], ""); !slices.Contains(browserWords, name) {
				return name
			}
		}
	}
	return first
}
