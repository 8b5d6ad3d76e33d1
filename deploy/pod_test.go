package deploy

import (
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// An object has the fields that the tests read, of any kind.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Replicas       int
		Selector       map[string]any // a Service's labels, or a workload's matchLabels
		Ports          []struct{ Port int }
		ScaleTargetRef struct{ Name string }
		Triggers       []struct{ Metadata struct{ Query string } }
		Template       struct {
			Metadata struct{ Labels map[string]string }
			Spec     pod
		}
	}
}

type pod struct {
	TerminationGracePeriodSeconds int
	Containers                    []podContainer
	Volumes                       []struct {
		Name      string
		ConfigMap struct{ Name string }
		Secret    struct{ SecretName string }
	}
}

type podContainer struct {
	Args    []string
	EnvFrom []struct{ SecretRef reference }
	Env     []struct {
		Name, Value string
		ValueFrom   struct{ SecretKeyRef *reference }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                                []struct{ Name, MountPath string }
	StartupProbe, LivenessProbe, ReadinessProbe struct {
		HTTPGet *struct{ Path, Port string }
		Exec    *struct{ Command []string }
	}
}

type reference struct {
	Name, Key string
	Optional  bool
}

// A kubelet turns what the API server accepted into containers.
type kubelet struct {
	t       *testing.T
	objects []object
	secrets map[string]map[string]string
}

func (k kubelet) find(kind, name string) object {
	for _, o := range k.objects {
		if o.Kind == kind && o.Metadata.Name == name {
			return o
		}
	}
	k.t.Fatalf("there is no %s %s", kind, name)
	return object{}
}

func (k kubelet) secret(r reference) map[string]string {
	data, ok := k.secrets[r.Name]
	if !ok && !r.Optional || r.Key != "" && data[r.Key] == "" {
		k.t.Fatalf("users are not told to make the Secret %+v", r)
	}
	return data
}

// container is one replica of a workload.
func (k kubelet) container(workload object, replica int) container {
	p := workload.Spec.Template.Spec
	spec := p.Containers[0]
	c := container{
		name: fmt.Sprintf("%s-%d", workload.Metadata.Name, replica), env: k.environment(spec),
		port: strconv.Itoa(spec.Ports[0].ContainerPort), names: k.services(workload.Spec.Template.Metadata.Labels),
		grace: time.Duration(p.TerminationGracePeriodSeconds) * time.Second,
	}
	for _, arg := range spec.Args {
		c.command = append(c.command, expand(arg, c.env))
	}
	for _, m := range spec.VolumeMounts {
		c.mounts = append(c.mounts, mount{path: m.MountPath, volume: filepath.Join(c.name, m.Name), files: k.files(p, m.Name)})
	}
	for _, get := range []*struct{ Path, Port string }{spec.StartupProbe.HTTPGet, spec.LivenessProbe.HTTPGet, spec.ReadinessProbe.HTTPGet} {
		if get == nil {
			continue
		}
		if get.Port != spec.Ports[0].Name {
			k.t.Errorf("%s is probed on the port %s, which it lacks", c.name, get.Port)
		}
		c.checks = append(c.checks, []string{"healthcheck", "http://127.0.0.1:" + c.port + get.Path})
	}
	if probe := spec.ReadinessProbe.Exec; probe != nil {
		c.checks = append(c.checks, probe.Command)
	}
	return c
}

func (k kubelet) environment(spec podContainer) map[string]string {
	env := map[string]string{}
	for _, from := range spec.EnvFrom {
		maps.Copy(env, k.secret(from.SecretRef))
	}
	for _, v := range spec.Env {
		if from := v.ValueFrom.SecretKeyRef; from != nil {
			env[v.Name] = k.secret(*from)[from.Key]
		} else {
			env[v.Name] = expand(v.Value, env)
		}
	}
	return env
}

func expand(text string, env map[string]string) string {
	for name, value := range env {
		text = strings.ReplaceAll(text, "$("+name+")", value)
	}
	return text
}

func (k kubelet) files(p pod, volume string) map[string]string {
	for _, v := range p.Volumes {
		switch {
		case v.Name != volume:
		case v.ConfigMap.Name != "":
			return k.find("ConfigMap", v.ConfigMap.Name).Data
		case v.Secret.SecretName != "":
			return k.secret(reference{Name: v.Secret.SecretName})
		}
	}
	return nil
}

// services returns the HOST:PORT of each Service that selects a pod with these labels.
func (k kubelet) services(labels map[string]string) (names []string) {
	for _, o := range k.objects {
		selects := o.Kind == "Service"
		for name, value := range o.Spec.Selector {
			selects = selects && value == labels[name]
		}
		if selects {
			names = append(names, fmt.Sprintf("%s:%d", o.Metadata.Name, o.Spec.Ports[0].Port))
		}
	}
	return names
}
