package run

import (
	"os"
	"strings"
)

// Held names the job that dir delivers, and says whether that is a local run's, whose record is then
// in dir too. The name is empty if there is none. It changes nothing, and works while a run is going.
func Held(dir string) (job string, local bool) {
	f := folder{dir: dir}
	if _, err := os.Stat(f.own("jobs")); err == nil {
		return localJob, true
	}
	name, _ := os.ReadFile(f.own(jobFile))
	return strings.TrimSpace(string(name)), false
}
