package deploy

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/testkit"
)

type composeService struct {
	Build       *struct{ Context, Dockerfile, Target string }
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	Grace       string `json:"stop_grace_period"`
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
		Target json.Number
	}
}

// composeConfig is the file as Compose reads it, with none of the user's own settings.
func composeConfig(t *testing.T, env ...string) map[string]composeService {
	cmd := exec.Command(testkit.Need(t, "docker-compose"), "--env-file", os.DevNull, "--profile", "browser",
		"config", "--no-env-resolution", "--format", "json")
	cmd.Dir, cmd.Env = "..", append([]string{"HOME=" + t.TempDir()}, env...)
	var config struct{ Services map[string]composeService }
	if err := json.Unmarshal(output(t, cmd), &config); err != nil {
		t.Fatal(err)
	}
	return config.Services
}

func composeContainer(t *testing.T, services map[string]composeService, name string) container {
	s := services[name]
	check := s.Healthcheck.Test
	if len(check) < 2 || check[0] != "CMD" {
		t.Fatalf("%s needs a health check that takes no shell, and has %q", name, check)
	}
	c := container{name: name, command: s.Command, env: s.Environment, checks: [][]string{check[1:]}}
	for _, arg := range check {
		if u, err := url.Parse(arg); err == nil && u.Port() != "" {
			c.port, c.names = u.Port(), []string{name + ":" + u.Port()}
		}
	}
	for _, published := range s.Ports {
		if published.Target.String() != c.port {
			t.Errorf("%s publishes port %s and listens on %s", name, published.Target, c.port)
		}
	}
	c.grace, _ = time.ParseDuration(s.Grace)
	for _, v := range s.Volumes {
		m := mount{path: v.Target, volume: filepath.Join(name, v.Target)}
		if v.Type == "bind" {
			m.files = map[string]string{"heed.yaml": readFile(t, filepath.Join(v.Source, "heed.yaml"))}
		} else if v.Source != "" {
			m.volume = filepath.Join("volumes", v.Source)
		}
		c.mounts = append(c.mounts, m)
	}
	return c
}

func TestComposeFileIsSound(t *testing.T) {
	for name, s := range composeConfig(t) {
		if len(s.Healthcheck.Test) == 0 {
			t.Errorf("%s has no health check", name)
		}
		for _, port := range s.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes port %s beyond loopback", name, port.Target)
			}
		}
		// Compose itself does not look.
		if b := s.Build; b != nil && !strings.Contains(readFile(t, filepath.Join(b.Context, b.Dockerfile)), " AS "+b.Target+"\n") {
			t.Errorf("%s builds the target %q, which the Dockerfile lacks", name, b.Target)
		}
	}
}

func TestComposeFleetFetches(t *testing.T) {
	services := composeConfig(t, "HEED_TOKEN="+token, "REDIS_PASSWORD="+redisPassword)
	h := newHost(t)
	jaeger := testkit.NewSite(t, func(http.ResponseWriter, *http.Request) {})
	h.addresses["jaeger:4318"] = h.provide(jaeger.URL)

	h.start(composeContainer(t, services, "redis"))
	scheduler := h.start(composeContainer(t, services, "scheduler"))
	h.tryWorker(composeContainer(t, services, "worker"), scheduler)
	h.tryWorker(composeContainer(t, services, "browser-worker"), scheduler)
	h.stop(scheduler)
	if jaeger.Count("/v1/traces") == 0 {
		t.Error("no trace was sent to Jaeger's address")
	}
}

func TestImageBuildIsGivenItsSources(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{slice .ImportPath (len .Module.Path)}}{{end}}",
		"./cmd/...", "./deploy/healthcheck")
	list.Dir = ".."
	kept := readFile(t, "../.dockerignore")
	for path := range strings.FieldsSeq(string(output(t, list))) {
		path = strings.TrimPrefix(path, "/")
		top, _, _ := strings.Cut(path, "/")
		if !strings.Contains(kept, "\n!"+top+"\n") && !strings.Contains(kept, "\n!"+path+"\n") {
			t.Errorf(".dockerignore leaves out %s", path)
		}
	}
}
