package deploy

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heed/heed/internal/record/store/storetest"
	"github.com/heed/heed/internal/testkit"
)

func TestKubernetes(t *testing.T) {
	c := startCluster(t)
	output(t, c.kubectl("apply", "--filename=k8s/base/namespace.yaml", "--filename=testdata/scaledobject-crd.yaml"))
	output(t, c.kubectl("wait", "--for=condition=Established", "--timeout=1m", "--filename=testdata/scaledobject-crd.yaml"))

	overlays, err := filepath.Glob("k8s/overlays/*")
	if err != nil || len(overlays) == 0 {
		t.Fatalf("found no overlays: %v", err)
	}
	accepted := map[string][]object{}
	for _, dir := range append(overlays, "k8s/base") {
		var list struct{ Items []object }
		if err := json.Unmarshal(output(t, c.dryRun("--kustomize", dir)), &list); err != nil {
			t.Fatal(err)
		}
		accepted[filepath.Base(dir)] = list.Items
	}

	t.Run("the dry run is strict", func(t *testing.T) {
		worker := readFile(t, "k8s/base/worker/worker.yaml")
		for _, slip := range []struct{ right, wrong, complaint string }{
			{"readinessProbe", "readynessProbe", "unknown field"},
			{"runAsNonRoot: true", "runAsNonRoot: false", "PodSecurity"},
		} {
			cmd := c.dryRun("--namespace=heed", "--filename=-")
			cmd.Stdin = strings.NewReader(strings.Replace(worker, slip.right, slip.wrong, 1))
			if text, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(text), slip.complaint) {
				t.Errorf("with %s: %v\n%s", slip.wrong, err, text)
			}
		}
	})
	t.Run("schedulers and workers are pointed at Jaeger", func(t *testing.T) {
		k := kubelet{t: t, objects: accepted["jaeger"]}
		want := "http://" + k.services(k.find("Deployment", "jaeger").Spec.Template.Metadata.Labels)[0]
		for _, name := range []string{"scheduler", "worker"} {
			env := k.find("Deployment", name).Spec.Template.Spec.Containers[0].Env
			if last := env[len(env)-1]; last.Name != "OTEL_EXPORTER_OTLP_ENDPOINT" || last.Value != want {
				t.Errorf("the %s's last variable is %+v, want the endpoint %s", name, last, want)
			}
		}
	})
	// This overlay holds all of heed's own parts that the others do.
	t.Run("the fleet fetches", func(t *testing.T) { tryFleet(t, accepted["keda-browser"]) })
}

func tryFleet(t *testing.T, objects []object) {
	h, store := newHost(t), storetest.S3(t, nil)
	_, endpoint, _ := strings.Cut(store, "endpoint=")
	h.provide(endpoint)
	k := kubelet{t: t, objects: objects, secrets: map[string]map[string]string{
		"heed-api":   {"token": token},
		"heed-redis": {"password": redisPassword},
		"heed-store": {"HEED_STORE": store, "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy-secret"},
	}}
	for name := range k.secrets {
		if !strings.Contains(readFile(t, "../docs/operating.md"), "create secret generic "+name+" ") {
			t.Errorf("docs/operating.md does not make the Secret %s", name)
		}
	}

	h.start(k.container(k.find("StatefulSet", "redis"), 0))
	schedulers := k.find("Deployment", "scheduler")
	if schedulers.Spec.Replicas != 2 {
		t.Errorf("there are %d schedulers, want 2", schedulers.Spec.Replicas)
	}
	leader := h.start(k.container(schedulers, 0))
	standby := h.start(k.container(schedulers, 1))
	checkScalers(k, leader)

	h.tryWorker(k.container(k.find("Deployment", "worker"), 0), standby)
	h.stop(leader)
	h.tryWorker(k.container(k.find("Deployment", "browser-worker"), 0), standby)
}

// checkScalers holds each ScaledObject to a Deployment that exists, and to a metric that the leader has.
func checkScalers(k kubelet, leader process) {
	for _, name := range []string{"worker", "browser-worker"} {
		scaler := k.find("ScaledObject", name).Spec
		k.find("Deployment", scaler.ScaleTargetRef.Name)
		metric := regexp.MustCompile(`heed_\w+`).FindString(scaler.Triggers[0].Metadata.Query)
		testkit.Eventually(k.t, "the leader to export "+metric, func() bool {
			response, err := http.Get("http://" + leader.address + "/metrics")
			if err != nil {
				return false
			}
			defer func() { _ = response.Body.Close() }()
			text, _ := io.ReadAll(response.Body)
			return strings.Contains(string(text), "\n"+metric+" ")
		})
	}
}
