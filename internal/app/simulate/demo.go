package simulate

import (
	"bytes"
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"text/template"
	"time"

	"github.com/heed/heed/internal/app/run"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
)

// DemoConfig is the demo's config, within its delivery. It also marks the folder as the demo's own.
const DemoConfig = "demo.yaml"

// demoTime ends the demo on a machine that is too busy to finish it. One that is merely slow must get to the end.
const demoTime = 2 * time.Minute

//go:embed demo.yaml
var demoConfigText string

// A DemoReport is what happened in a demo.
type DemoReport struct {
	Out     string           `json:"out"`
	TookMS  int64            `json:"took_ms"`
	Stopped run.Stop         `json:"stopped,omitzero"` // empty if it finished
	Sites   []DemoSite       `json:"sites"`
	Summary delivery.Summary `json:"summary"`
}

// A DemoSite is one site's part in a demo.
type DemoSite struct {
	Source   string `json:"source"`
	Trouble  string `json:"trouble"`
	Response string `json:"response"` // what heed does about it
	journal.Counts
	TurnedAway int `json:"turned_away"` // requests
}

// Demo fetches the sites into out, in place of an earlier demo's delivery. It refuses a folder that
// holds anything else.
func Demo(ctx context.Context, out string, watcher run.Watcher) (DemoReport, error) {
	if err := checkDemoFolder(out); err != nil {
		return DemoReport{}, err
	}
	var (
		parts = demoParts()
		sites = map[string]*Site{}
		urls  []string
	)
	for _, part := range parts {
		site, err := StartSite(part.trouble)
		if err != nil {
			return DemoReport{}, err
		}
		defer site.Close()
		sites[part.Source], urls = site, append(urls, part.list(site)...)
	}
	c, err := writeDemoConfig(filepath.Join(out, DemoConfig), sites)
	if err != nil {
		return DemoReport{}, err
	}
	result, err := fetch(ctx, c, urls, run.Options{Out: out, Fresh: true, MaxTime: demoTime, Watcher: watcher})
	if err != nil {
		return DemoReport{}, err
	}

	report := DemoReport{Out: out, TookMS: result.Took.Milliseconds(), Stopped: result.Stopped, Summary: result.Summary}
	for _, part := range parts {
		part.Counts = result.Summary.BySource[part.Source]
		for _, hit := range sites[part.Source].Hits() {
			if !hit.Served {
				part.TurnedAway++
			}
		}
		report.Sites = append(report.Sites, part.DemoSite)
	}
	return report, nil
}

func checkDemoFolder(out string) error {
	entries, _ := os.ReadDir(out) // a folder that cannot be used is reported by whatever writes there
	if _, err := os.Stat(filepath.Join(out, DemoConfig)); err != nil && len(entries) > 0 {
		return exit.Usagef("%s holds files that are not the demo's: choose another --out", out)
	}
	return nil
}

func writeDemoConfig(path string, sites map[string]*Site) (*config.Config, error) {
	values := struct {
		Plain                  map[string]string
		Catalog, API, TokenURL string
	}{map[string]string{}, sites[catalog].Host, sites[api].Host, sites[api].URL(TokenPath)}
	for name, site := range sites {
		if name != catalog && name != api {
			values.Plain[name] = site.Host
		}
	}
	var text bytes.Buffer
	if err := template.Must(template.New(DemoConfig).Parse(demoConfigText)).Execute(&text, values); err != nil {
		return nil, err
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(path, text.Bytes(), 0o666)
	}
	if err != nil {
		return nil, exit.Usagef("cannot use %s for --out: %w", filepath.Dir(path), err)
	}
	return config.Parse(path, text.Bytes(), config.Overrides{})
}
