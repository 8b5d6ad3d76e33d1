package version

import (
	"runtime/debug"
	"testing"
)

func TestChoose(t *testing.T) {
	installed := debug.Module{Path: module, Version: "v1.2.0"}
	other := debug.Module{Path: "example.com/program", Version: "v9.0.0"}
	for name, c := range map[string]struct {
		stamp string
		info  *debug.BuildInfo
		want  string
	}{
		"a release":       {"v1.3.0", &debug.BuildInfo{Main: installed}, "1.3.0"},
		"go install":      {"", &debug.BuildInfo{Main: installed}, "1.2.0"},
		"a dependency":    {"", &debug.BuildInfo{Main: other, Deps: []*debug.Module{&installed}}, "1.2.0"},
		"a checkout":      {"", &debug.BuildInfo{Main: debug.Module{Path: module, Version: "(devel)"}}, "dev"},
		"nothing to read": {"", nil, "dev"},
	} {
		if got := choose(c.stamp, c.info); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
