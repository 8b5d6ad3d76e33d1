package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// jobName names the one job of every fleet.
const jobName = "bench"

// fullSpeed is a policy under which only the machine limits the pace.
const fullSpeed = "rate: 10000/s, concurrency: 8"

type fleetOptions struct {
	policy         string        // the config's defaults, as the inside of a YAML mapping
	workers, slots int           // 1 and 256, if zero
	delay          time.Duration // added to each round trip to Redis
}

// A fleet is a Redis, a scheduler and workers, on a store in the lab's folder.
type fleet struct {
	lab              *lab
	redis, scheduler *process
	workers          []*process
	redisAddr        string // as the services reach it
	server           string // the scheduler's URL
}

func (l *lab) writeConfig(policy string) error {
	return os.WriteFile(l.path("heed.yaml"), []byte("allow_networks: [127.0.0.0/8]\ndefaults: {"+policy+"}\n"), 0o600)
}

func (l *lab) heed() string { return filepath.Join(l.bin, "heed") }

// startFleet returns once every worker has joined.
func (l *lab) startFleet(o fleetOptions) (*fleet, error) {
	f := &fleet{lab: l}
	err := l.writeConfig(o.policy)
	if err != nil {
		return nil, err
	}
	f.redis, f.redisAddr, err = l.startRedis()
	if err != nil {
		return nil, err
	}
	if o.delay > 0 {
		f.redisAddr, err = l.startDelay(f.redisAddr, o.delay)
		if err != nil {
			return nil, err
		}
	}
	f.scheduler, f.server, err = f.startScheduler()
	if err != nil {
		return nil, err
	}
	var flags []string
	if o.slots > 0 {
		flags = []string{"--slots", strconv.Itoa(o.slots)}
	}
	for range max(1, o.workers) {
		worker, err := f.startService("worker", flags...)
		if err != nil {
			return nil, err
		}
		f.workers = append(f.workers, worker)
	}
	return f, f.awaitWorkers()
}

func (f *fleet) awaitWorkers() error {
	return f.lab.await("the workers joined", f.scheduler, func() bool {
		var view struct{ Workers []struct{} }
		return get(f.server+"/v1/fleet", &view) == nil && len(view.Workers) == len(f.workers)
	})
}

func (f *fleet) startService(name string, flags ...string) (*process, error) {
	flags = append(flags, "--redis", "redis://"+f.redisAddr, "--store", "file://"+f.lab.path("store"))
	return f.lab.start(filepath.Join(f.lab.bin, name), flags...)
}

// startScheduler starts one that leads if no other does, and stands by otherwise.
func (f *fleet) startScheduler() (p *process, server string, err error) {
	addr, err := freeAddr()
	if err != nil {
		return nil, "", err
	}
	if p, err = f.startService("scheduler", "--listen", addr, "--config", "heed.yaml"); err != nil {
		return nil, "", err
	}
	server = "http://" + addr
	return p, server, f.lab.await("it answered", p, func() bool { return get(server+"/v1/fleet", &struct{}{}) == nil })
}

// fetch runs the lab's list on the fleet, and checks that all of it was delivered.
func (f *fleet) fetch(s *site, pages int, bodies string) (*process, error) {
	p, err := f.lab.run(f.lab.heed(), "run", listFile, "--server", f.server, "--job", jobName, "--out", outDir, "--bodies", bodies)
	if err != nil {
		return nil, err
	}
	return p, checkDelivery(f.lab.path(outDir), s, pages)
}

// cpu is the time that the fleet's processes have used so far.
func (f *fleet) cpu() (used costs, err error) {
	var errs [3]error
	used.scheduler, errs[0] = cpu(f.scheduler)
	used.worker, errs[1] = cpu(f.workers...)
	used.redis, errs[2] = cpu(f.redis)
	return used, errors.Join(errs[:]...)
}

// submit hands the lab's list to the fleet, and checks that all of it was admitted.
func (f *fleet) submit(tasks int) (*process, error) {
	p, err := f.lab.run(f.lab.heed(), "submit", listFile, "--server", f.server, "--job", jobName)
	if err != nil {
		return nil, err
	}
	job, err := f.job()
	if err == nil && job.Discovered != tasks {
		err = fmt.Errorf("the job has %d of %d tasks", job.Discovered, tasks)
	}
	return p, err
}

type progress struct{ Discovered, Completed, Deferred int }

func (f *fleet) job() (progress, error) {
	var job progress
	err := get(f.server+"/v1/jobs/"+jobName, &job)
	return job, err
}

var apiClient = &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}

func get[T any](url string, into *T) error {
	resp, err := apiClient.Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(into)
}

func freeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
