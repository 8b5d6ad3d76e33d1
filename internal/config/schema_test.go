package config

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/heed/heed/internal/base/version"
)

func published(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var s jsonschema.Schema
	if err := json.Unmarshal(Schema(), &s); err != nil {
		t.Fatal(err)
	}
	return &s
}

func validate(t *testing.T, text string) error {
	t.Helper()
	var value any
	if err := yaml.Load([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return must(published(t).Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})).Validate(value)
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	for text, good := range map[string]bool{
		string(must(os.ReadFile("testdata/full.yaml"))):                true,
		string(must(os.ReadFile("testdata/other.yaml"))):               true,
		"defaults: {robots: null, headers: {A: null}, classify: null}": true,
		"x-a: {b: c}\ndefaults:":                                       true,

		"default: {}":                                         false,
		"defaults: {hosts: [example.com]}":                    false,
		"defaults: {rate: fast}":                              false,
		"defaults: {concurrency: 0}":                          false,
		"defaults: {browser: {enabled: true, load: [image]}}": false,
		"sources: {a.example: {retry: {server: {tries: 1}}}}": false,
	} {
		_, parseErr := Parse("", []byte(text), Overrides{})
		if schemaErr := validate(t, text); (parseErr == nil) != good || (schemaErr == nil) != good {
			t.Errorf("%s\nparser: %v\nschema: %v", text, parseErr, schemaErr)
		}
	}
}

// declared adds a line for each key below s, in the form of the manual's rows.
// A locator's keys are the same everywhere, and are listed once.
func declared(s *jsonschema.Schema, prefix string, rows map[string]string) {
	for _, inner := range append([]*jsonschema.Schema{s.AdditionalProperties}, s.AnyOf...) {
		if inner != nil {
			declared(inner, prefix, rows)
		}
	}
	for name, key := range s.Properties {
		path := prefix + name
		if prefix == "pages." && slices.Contains(names(kindRuleKeys()), name) {
			continue
		}
		if s.Properties["attr"] != nil && slices.Contains(names(locatorKeys()), name) {
			path = name
		}
		fallback := strings.ReplaceAll(strings.Trim(string(key.Default), `"`), "heed/"+version.String(), "heed/VERSION")
		rows[path] = fallback + " | " + key.Description
		if path == "defaults" || path == "sources" {
			declared(key, "", rows)
		} else {
			declared(key, path+".", rows)
		}
	}
}

func TestManualListsEveryKey(t *testing.T) {
	manual := strings.ReplaceAll(string(must(os.ReadFile("../../docs/config.md"))), "\r\n", "\n")
	rows, listed := map[string]string{}, map[string]string{}
	declared(published(t), "", rows)
	declared(published(t).Defs[fieldSchema], "extract.", rows)
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z0-9_.]+)` \\|(.*)\\| (.*) \\|$").FindAllStringSubmatch(manual, -1) {
		listed[row[1]] = strings.ReplaceAll(strings.TrimSpace(row[2])+" | "+row[3], "`", "")
	}
	for _, path := range slices.Sorted(maps.Keys(rows)) {
		// The manual may go on after the help text.
		if !strings.HasPrefix(listed[path], rows[path]) {
			t.Errorf("docs/config.md wants the row: | `%s` | %s |", path, rows[path])
		}
		delete(listed, path)
	}
	want(t, "keys that only the manual has", listed, map[string]string{})

	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		mustParse(t, example[1])
		want(t, example[1], validate(t, example[1]), nil)
	}
}
