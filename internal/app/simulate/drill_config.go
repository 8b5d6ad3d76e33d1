package simulate

import (
	"bytes"
	_ "embed"
	"slices"
	"strconv"
	"text/template"
	"time"

	"github.com/heed/heed/internal/config"
)

//go:embed drill.yaml
var drillConfigText string

// drillConfig writes the config that is played. Only numbers and fixed words pass from p into it.
func drillConfig(p *config.Policy, sites map[string]*Site) (*config.Config, error) {
	decimal := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	form := template.Must(template.New("").Funcs(template.FuncMap{
		"time":    func(d time.Duration) string { return decimal(float64(d)/float64(time.Millisecond)) + "ms" },
		"percent": func(share float64) string { return decimal(100*share) + "%" },
	}).Parse(drillConfigText))
	var text bytes.Buffer
	err := form.Execute(&text, struct {
		Policy  *config.Policy
		Signals []config.Signal
		Sites   map[string]*Site
	}{p, slices.DeleteFunc(slices.Clone(p.Classify), readsContent), sites})
	if err != nil {
		return nil, err
	}
	return config.Parse("the drill's config", text.Bytes(), config.Overrides{})
}

func readsContent(s config.Signal) bool { return s.Locator != config.Locator{} || s.Contains != "" }

// leftOut names what p sets that would change how trouble is met, and that drillConfig does not keep.
func leftOut(p *config.Policy) (keys []string) {
	for _, setting := range []struct {
		key string
		set bool
	}{
		{"auth", p.Auth != nil},
		{"browser", p.Any((*config.Rules).InBrowser)},
		{"classify rules that read a response", slices.ContainsFunc(p.Classify, readsContent)},
		{"expect", p.Any(func(r *config.Rules) bool { return r.Expect != nil })},
		{"hours", p.Hours != nil},
		{"pool", p.Pool != ""},
		{"reroute (tested as hold)", p.Refusal.Action == config.Reroute},
	} {
		if setting.set {
			keys = append(keys, setting.key)
		}
	}
	return keys
}
