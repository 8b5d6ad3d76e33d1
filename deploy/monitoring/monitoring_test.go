package monitoring

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/observe/metrics"
	"github.com/heed/heed/internal/observe/telemetry"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
)

const docs = "../../docs/monitoring.md"

var (
	metricName  = regexp.MustCompile(`\bheed_[a-z_]+`)
	description = regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*?)\}`)
	labelName   = regexp.MustCompile(`\w+`)
	// use is a metric in a query, with the labels that it is summed by and selected by.
	use     = regexp.MustCompile(`(?:by \(([^)]*)\) \((?:\w+\()?)?(heed_\w+)(?:\{([^}]*)\})?`)
	quoted  = regexp.MustCompile(`"[^"]*"`)
	ofRange = regexp.MustCompile(`_(bucket|sum|count)$`)
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func promtool(t *testing.T, args ...string) {
	if testkit.Start(t, testkit.Need(t, "promtool"), args...).Wait() != 0 {
		t.Errorf("promtool %v failed", args)
	}
}

// served returns the labels of each metric that a scheduler or a worker serves.
func served(t *testing.T) map[string][]string {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://collector.example") // nothing runs, so nothing is sent
	policy, err := config.Load("", config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.Worker(0, func() int { return 0 })...)
	if _, err := telemetry.New(t.Context(), scheduler.Options{Config: policy}, registry); err != nil {
		t.Fatal(err)
	}
	descriptions := make(chan *prometheus.Desc, 1000)
	registry.Describe(descriptions)
	close(descriptions)
	labels := map[string][]string{}
	for d := range descriptions {
		parts := description.FindStringSubmatch(d.String())
		labels[parts[1]] = labelName.FindAllString(parts[2], -1)
	}
	return labels
}

func queries(t *testing.T) (all []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, "dashboard.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	if len(all) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return all
}

func TestRules(t *testing.T) {
	promtool(t, "check", "rules", "rules.yaml")
	promtool(t, "test", "rules", "rules_test.yaml")
	for _, rule := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "rules.yaml"), -1) {
		if !strings.Contains(read(t, "rules_test.yaml"), "alertname: "+rule[1]+"\n") {
			t.Errorf("%s has no test", rule[1])
		}
	}
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range queries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	path := filepath.Join(t.TempDir(), "queries.yaml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "check", "rules", path)
}

func TestEveryMetricAndLabelThatIsNamedExists(t *testing.T) {
	served := served(t)
	text := read(t, "rules.yaml") + read(t, docs) + strings.Join(queries(t), "\n")
	for _, found := range use.FindAllStringSubmatch(text, -1) {
		name := found[2]
		labels, exists := served[ofRange.ReplaceAllString(name, "")]
		if !exists {
			t.Errorf("there is no metric %s", name)
		}
		for _, label := range labelName.FindAllString(found[1]+" "+quoted.ReplaceAllString(found[3], ""), -1) {
			if !slices.Contains(labels, label) && (label != "le" || !strings.HasSuffix(name, "_bucket")) {
				t.Errorf("%s has no label %s", name, label)
			}
		}
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	documented := metricName.FindAllString(read(t, docs), -1)
	for name := range served(t) {
		if !slices.Contains(documented, name) {
			t.Errorf("%s is not in %s", name, docs)
		}
	}
}
