package config

import (
	"strings"
	"testing"
)

func TestSeriesKeysNameExtractedValues(t *testing.T) {
	const sku, name = "extract: {sku: {css: i}}", "extract: {name: {css: b}}"
	for rules, want := range map[string]string{
		sku + ", record_key: [sku], watermark: {field: sku, param: after}":                       "",
		"record_key: [sku], pages: [{name: a, match: a}, {name: b, " + sku + "}]":                "",
		sku + ", pages: [{name: a, record_key: [sku]}]":                                          "",
		sku + ", record_key: [sku], pages: [{name: a, " + name + ", record_key: null}]":          "",
		sku + ", watermark: {field: sku, into: a.b}, pages: [{name: a, match: a, " + name + "}]": "",
		sku + ", record_key: [sk]":                                                   "is no value of extract: did you mean",
		"record_key: [sku]":                                                          "is no value of extract: add it there",
		"pages: [{name: a, record_key: [sku]}]":                                      "is no value of extract",
		sku + ", record_key: [sku], pages: [{name: a, " + name + "}]":                "it inherits a record_key",
		sku + ", watermark: {field: updated, param: after}":                          "is no value of extract",
		"pages: [{name: a, " + sku + ", watermark: {field: updated, param: after}}]": "is no value of extract",
		sku + ", watermark: {field: sku}":                                            "param or into is missing",
	} {
		text := []byte("defaults: {" + rules + "}")
		_, fleetErr := Parse("heed.yaml", text, Overrides{})
		_, jobErr := ParseJob("rules.yaml", text)
		for _, err := range []error{fleetErr, jobErr} {
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", rules, err, want)
			}
		}
	}
}
