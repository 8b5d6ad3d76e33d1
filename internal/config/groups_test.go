package config

import (
	"slices"
	"strings"
	"testing"
)

func TestAGroupsMembersFollowFromTheirHosts(t *testing.T) {
	c, err := Parse("heed.yaml", []byte(`
sources:
  market: {hosts: ["*.market.example"]}
  api: {hosts: ["api.shops.example/v2"]}
groups:
  platform: {hosts: ["*.shops.example", "*.market.example", "plain.example:8080"]}
  rack: {networks: [192.0.2.0/24, "2001:db8::/32"]}
`), Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	members := c.GroupMembers([]string{"a.shops.example", "a.shops.example:81", "other.example", "market", "192.0.2.7:81", "[2001:db8::1]"})
	for group, want := range map[string]string{
		"@platform": "a.shops.example api market plain.example:8080", "@rack": "192.0.2.7:81 [2001:db8::1]",
	} {
		if got := strings.Join(slices.Compact(slices.Sorted(slices.Values(members[group]))), " "); got != want {
			t.Errorf("%s has %s, want %s", group, got, want)
		}
	}
}
