package compat

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The linter sees only direct imports. These rules hold through any number of them.
func TestIndirectImports(t *testing.T) {
	for importer, banned := range map[string][]string{
		"internal/scheduler/plan": {"internal/redis/ledger", "internal/redis/queue", "internal/web/fetch"},
		"cmd/worker":              {"internal/scheduler/plan"},
	} {
		cmd := exec.CommandContext(t.Context(), "go", "list", "-deps", module+importer)
		cmd.Stderr = t.Output()
		listed, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range banned {
			if slices.Contains(strings.Fields(string(listed)), module+name) {
				t.Errorf("%s links %s", importer, name)
			}
		}
	}
}
