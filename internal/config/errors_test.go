package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

type faultCase struct{ config, message string }

// readFaults reads paragraphs, each a config and then, after "> ", each line of its error.
func readFaults(t testing.TB, path string) []faultCase {
	t.Helper()
	text := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
	var cases []faultCase
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		config, message, ok := strings.Cut(paragraph, "\n> ")
		if !ok {
			t.Fatalf("%s: no message for %s", path, paragraph)
		}
		cases = append(cases, faultCase{config + "\n", strings.ReplaceAll(message, "\n> ", "\n")})
	}
	return cases
}

func TestFaults(t *testing.T) {
	for _, c := range readFaults(t, "testdata/faults.txt") {
		_, err := Parse("", []byte(c.config), Overrides{})
		want(t, c.config, fmt.Sprint(err), c.message)
	}
}

func TestJobFaults(t *testing.T) {
	for _, c := range readFaults(t, "testdata/job_faults.txt") {
		_, err := ParseJob("", []byte(c.config))
		want(t, c.config, fmt.Sprint(err), c.message)
	}
}

// repeat writes format n times, with the count so far and the next one.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("{i}", fmt.Sprint(i), "{j}", fmt.Sprint(i+1)).Replace(format))
	}
	return b.String()
}

func TestLimitsAndCharacters(t *testing.T) {
	for name, c := range map[string]faultCase{
		"size":          {strings.Repeat("#", MaxSize+1), "f: the file is larger than 4 MiB"},
		"value":         {"user_agent: " + strings.Repeat("a", maxValue+1), "f line 1: user_agent: the value is longer than 64 KiB"},
		"nesting":       {"x-a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40), "f line 1: " + tooDeep},
		"vast nesting":  {"x-a: " + strings.Repeat("[", 20_000), "f line 1: " + tooDeep},
		"aliases":       {"x-0: &a0 [a]\n" + repeat(12, "x-{j}: &a{j} [*a{i}, *a{i}, *a{i}, *a{i}, *a{i}, *a{i}]\n"), "f: with its aliases written out"},
		"merges":        {"x-0: &a0 {a: b}\n" + repeat(9, "x-{j}: &a{j} {<<: [*a{i}, *a{i}, *a{i}, *a{i}, *a{i}, *a{i}]}\n"), "f: with its aliases written out"},
		"long aliases":  {"x-a: &a " + strings.Repeat("a", maxValue) + "\nx-b: [" + repeat(600, "*a, ") + "]", "f: with its aliases written out"},
		"headers":       {"defaults:\n  headers:\n" + repeat(maxNames+1, "    h{i}: a\n"), "f line 2: defaults.headers: there are 257 entries, and the limit is 256"},
		"sources":       {"sources:\n" + repeat(maxSources+1, "  h{i}.example:\n"), "f line 1: sources: there are 10001 entries"},
		"tab":           {"defaults:\r\n\trate: 1/s\r\n", "f line 2: the line is indented with a tab"},
		"tab later":     {"defaults:\n  rate: 1/s\n\tconcurrency: 1\n", "f line 3: the line is indented with a tab"},
		"no-break":      {"defaults:\n\u00a0\u00a0rate: 1/s\n", "f line 2: the line is indented with no-break spaces"},
		"binary":        {"PK\x03\x04", "f line 1: the line holds a control character"},
		"code page":     {"\nuser_agent: K\xe4se\n", "f line 2: user_agent: the text is in an unknown code page: save the file as UTF-8"},
		"line of UTF16": {"\xff\xfe\r\x00\n\x00a\x00:\x00 \x001\x00", `f line 2: the key "a" is unknown`},
	} {
		if _, err := Parse("f", []byte(c.config), Overrides{}); err == nil || !strings.HasPrefix(err.Error(), c.message) {
			t.Errorf("%s:\n got %v\nwant %s…", name, err, c.message)
		}
	}
}

func TestFaultsAreBounded(t *testing.T) {
	_, err := Parse("", []byte(repeat(50, "k{i}: a\n")), Overrides{})
	want(t, "lines", strings.Count(err.Error(), "\n")+1, maxFaults)
}

// A secret written in place of its ${NAME} may hold anything that YAML gives a meaning.
func TestFaultsRepeatNoSecret(t *testing.T) {
	const secret = "hunter2"
	places := []string{
		"alerts: {webhook: %s}",
		"alerts:\n  webhook: %s",
		"defaults: {headers: {X-Key: %s}}",
		"defaults: {headers: {X-Key:%s}}",
		"defaults:\n  headers:\n    X-Key:%s",
		"defaults:\n  headers:\n    - X-Key: %s",
		"defaults: {auth: %s}",
		"defaults: {auth: {oauth2: {client_secret: %s}}}",
		"defaults: {auth: {oauth2: {client_secert: %s}}}",
		"defaults:\n  auth:\n    login:\n      form:\n        password: %s",
		"defaults: {auth: {login: {url: 'http://me:%s@example.com'}}}",
		"defaults:\n  pool: http://me:%s@proxy",
		"sources: {a: {hosts: 'me:%s@example.com'}}",
		"pools: {a: {proxies: [http://me:%s@proxy:port]}}",
		"pools:\n  a:\n    proxies:\n      - url: ftp://me:%s@proxy",
		"pools:\n  a: http://me:%s@proxy",
	}
	spellings := []string{"@", "*@", "&@", "!@", "!!int @", "a,@", "[@]", "{@}", "${@", "${@!}", `"@`, `"\q@"`, `"a\n@"`, "%@", "|@", "a #@"}
	for _, place := range places {
		for _, spelling := range spellings {
			text := fmt.Sprintf(place, strings.ReplaceAll(spelling, "@", secret))
			if _, err := Parse("", []byte(text), Overrides{}); err != nil && strings.Contains(err.Error(), secret) {
				t.Errorf("%s\n%v", text, err)
			}
		}
	}
}
