package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestNamesAreBoundedInCharacters(t *testing.T) {
	for text, most := range map[string]int{
		`pools: {%s: {proxies: ["http://proxy.example:1"]}}`: maxPoolName,
		`sources: {%s: {hosts: [shop.example]}}`:             maxSourceName,
	} {
		for _, n := range []int{most, most + 1} {
			_, err := Parse("test", fmt.Appendf(nil, text, strings.Repeat("é", n)), Overrides{})
			if (err == nil) != (n == most) {
				t.Errorf("%s with %d characters: %v", text, n, err)
			}
		}
	}
}
