package weburl

import (
	"regexp"
	"strings"
)

// scrubbedLength bounds what Scrub returns, in bytes.
const scrubbedLength = 2048

var secretParameter = regexp.MustCompile(
	`(?i)([?&;](?:[^=&;?]*(?:token|secret|password|signature|credential|api[-_]?key|access[-_]?key(?:id)?)|sig|key|auth|pwd)=)[^&]+`)

// Scrub makes a URL fit for a log, a trace or an alert, which more people read than a delivery. It
// hides the password and the values of query parameters that are named like secrets, and returns
// valid UTF-8 of at most 2 KiB.
func Scrub(raw string) string {
	raw = Redact(raw)
	if query := strings.IndexByte(raw, '?'); query >= 0 {
		raw = raw[:query] + secretParameter.ReplaceAllString(raw[query:], "${1}REDACTED")
	}
	return strings.ToValidUTF8(raw[:min(len(raw), scrubbedLength)], "")
}
