package weburl_test

import (
	"strings"
	"testing"

	"github.com/heed/heed/internal/base/weburl"
)

func TestScrub(t *testing.T) {
	const site = "https://example.com/"
	for raw, want := range map[string]string{
		site + "key=1?page=2&keyword=a&tokens=3":   site + "key=1?page=2&keyword=a&tokens=3",
		site + "?access_token=a;b&page=2&ApiKey=c": site + "?access_token=REDACTED&page=2&ApiKey=REDACTED",
		site + "?X-Amz-Signature=a&sig=b&key=":     site + "?X-Amz-Signature=REDACTED&sig=REDACTED&key=",
		"https://ann:hunter2@example.com/\xff":     "https://ann:xxxxx@example.com/",
		site + "a" + strings.Repeat("é", 2000):     site + "a" + strings.Repeat("é", 1013),
	} {
		if got := weburl.Scrub(raw); got != want {
			t.Errorf("Scrub(%q) = %q, want %q", raw, got, want)
		}
	}
}
