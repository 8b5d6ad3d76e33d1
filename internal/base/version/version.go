// Package version tells which release of heed is running.
package version

import (
	"runtime/debug"
	"strings"
)

const module = "github.com/heed/heed"

// stamp is set by a release build:
//
//	go build -ldflags "-X github.com/heed/heed/internal/base/version.stamp=v1.2.3"
var stamp string

// String returns the version with no leading "v": the stamped one, or else the
// one that Go recorded for the module, or else "dev". It is a valid product
// version in a User-Agent.
func String() string {
	info, _ := debug.ReadBuildInfo()
	return choose(stamp, info)
}

func choose(stamped string, info *debug.BuildInfo) string {
	if stamped != "" {
		return strings.TrimPrefix(stamped, "v")
	}
	if info != nil {
		// heed is a dependency when a user's own program imports it.
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if version, ok := strings.CutPrefix(m.Version, "v"); ok && m.Path == module {
				return version
			}
		}
	}
	return "dev"
}
