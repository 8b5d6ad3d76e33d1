package store

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

func mustParse(t *testing.T, raw string) *url.URL {
	t.Helper()
	u, err := url.Parse(raw)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func environment(variables map[string]string) func(string) string {
	return func(name string) string { return variables[name] }
}

func TestS3URLs(t *testing.T) {
	set := map[string]string{"AWS_REGION": "r1", "AWS_ENDPOINT_URL": "https://s3.example"}
	for _, c := range []struct {
		url  string
		env  map[string]string
		want s3Address
	}{
		{"s3://pages", nil, s3Address{"pages", "", "s3.amazonaws.com", true, ""}},
		{"s3://pages/a/b/", set, s3Address{"pages", "a/b/", "s3.example", true, "r1"}},
		{"s3://pages/a?endpoint=http://minio.example:9000/&region=r2", set, s3Address{"pages", "a/", "minio.example:9000", false, "r2"}},
	} {
		if got, err := parseS3(mustParse(t, c.url), environment(c.env)); err != nil || got != c.want {
			t.Errorf("%s: %+v, %v; want %+v", c.url, got, err, c.want)
		}
	}
	for raw, want := range map[string]string{
		"s3://key:hunter2@pages/a":                         "AWS_ACCESS_KEY_ID",
		"s3://pages/a?endpoint=http://k:hunter2@x.example": "endpoint",
		"s3://pages/a?secret=hunter2":                      `"secret"`,
		"s3://pages/a?endpoint=minio.example:9000":         "http://HOST:PORT",
		"s3://minio.example:9000/pages":                    "endpoint",
		"s3:///a":                                          "bucket",
		"s3://pages/../a":                                  "prefix",
	} {
		_, err := parseS3(mustParse(t, raw), environment(nil))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v; want an error with %s and no secret", raw, err, want)
		}
	}
}

func TestMayAskForRole(t *testing.T) {
	for _, c := range []struct {
		env  map[string]string
		want bool
	}{
		{nil, true},
		{map[string]string{"AWS_EC2_METADATA_DISABLED": "True"}, false},
		{map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_WEB_IDENTITY_TOKEN_FILE": "token"}, true},
	} {
		if got := mayAskForRole(environment(c.env)); got != c.want {
			t.Errorf("%v: %t", c.env, got)
		}
	}
}

func TestFolderURLs(t *testing.T) {
	for raw, want := range map[string]string{
		"file:///var/a%20b": "/var/a b", "file://localhost/var/a": "/var/a", "file://./rel": "./rel", "file:rel": "rel",
		"file://": "", "file:///a?b=c": "", "file://u:p@/a": "",
	} {
		if got, err := folderOf(mustParse(t, raw)); got != filepath.FromSlash(want) || (err != nil) != (want == "") {
			t.Errorf("%s: %q, %v; want %q", raw, got, err, want)
		}
	}
}
