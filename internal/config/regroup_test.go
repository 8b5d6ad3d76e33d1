package config

import (
	"net/url"
	"testing"
)

func TestRegroupsNamesEverySourceThatLosesAURL(t *testing.T) {
	texts := []string{
		``, `sources: {other: {hosts: [other.example]}}`, `sources: {a.example: {}}`, `sources: {a.example: {hosts: [b.example]}}`,
		`sources: {all: {hosts: ["*.example"]}}`, `sources: {all: {hosts: ["*.example"]}, api: {hosts: [a.example/api]}}`,
		`sources: {api: {hosts: [a.example/api]}}`, `sources: {port: {hosts: ["a.example:8080"]}}`, `sources: {port: {hosts: ["a.example:443"]}}`,
		`sources: {any: {hosts: ["a.example:*"]}, port: {hosts: ["a.example:8080"]}}`, `sources: {any: {hosts: ["a.example:*"]}}`,
	}
	var configs []*Config
	for _, text := range texts {
		c, err := Parse("test", []byte(text), Overrides{})
		if err != nil {
			t.Fatal(err)
		}
		configs = append(configs, c)
	}
	for i, old := range configs {
		for j, next := range configs {
			regroups := next.Regroups(old)
			for _, address := range []string{"http://a.example/", "https://a.example/api/1", "http://a.example:8080/", "https://b.example/"} {
				u, _ := url.Parse(address)
				if source := old.SourceOf(u); next.SourceOf(u) != source && !regroups(source) {
					t.Errorf("from %q to %q, %s leaves %s unnoticed", texts[i], texts[j], address, source)
				}
			}
		}
	}
	for _, next := range configs[:3] {
		if next.Regroups(configs[0])("a.example") {
			t.Errorf("%q is said to regroup a.example", next.Text())
		}
	}
}
