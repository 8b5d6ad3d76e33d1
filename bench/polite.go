package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"sync"
	"time"
)

const (
	hiddenLimit = 12.0 // requests a second
	hiddenBurst = 4.0
	outage      = 8 * time.Second
	outageAfter = 10 // requests
)

// challenges take turns: one in a vendor's shape, and one that a site made itself.
var challenges = [...]string{
	`<!doctype html><title>Just a moment...</title><script>window._cf_chl_opt = {cType: "managed"};</script>`,
	`<!doctype html><title>One more step</title><p>Enable JavaScript and cookies to continue.</p>`,
}

// The hosts of a troubled site, in the list's order.
const (
	limitedHost = iota
	failingHost
	challengingHost
	troubledHosts
)

// A troubled site has a host with a limit that it does not state, one that goes
// down for a while, and one that answers every tenth page with a challenge in a 200.
type troubled struct {
	mu sync.Mutex

	tokens            float64
	first, last       time.Time
	accepted, refused int

	beforeOutage, intoOutage int
	downUntil                time.Time
}

func (t *troubled) serve(w http.ResponseWriter, r *http.Request) {
	i := numberOf(r)
	status := t.status(i % troubledHosts)
	time.Sleep(20 * time.Millisecond)
	switch {
	case status != http.StatusOK:
		http.Error(w, http.StatusText(status), status)
	case i%troubledHosts == challengingHost && i/troubledHosts%10 == 9:
		_, _ = io.WriteString(w, challenges[i/troubledHosts/10%len(challenges)])
	default:
		serveTiny(w, r)
	}
}

func (t *troubled) status(host int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	switch host {
	case limitedHost:
		if t.first.IsZero() {
			t.first = now
		}
		t.tokens, t.last = min(hiddenBurst, t.tokens+hiddenLimit*now.Sub(t.last).Seconds()), now
		if t.tokens < 1 {
			t.refused++
			return http.StatusTooManyRequests
		}
		t.tokens--
		t.accepted++
	case failingHost:
		if now.Before(t.downUntil) {
			t.intoOutage++
			return http.StatusBadGateway
		}
		t.beforeOutage++
		if t.beforeOutage == outageAfter {
			t.downUntil = now.Add(outage)
		}
	}
	return http.StatusOK
}

// polite tells every program the same: at most 40 requests a second and 4 in
// flight for each host. heed and Scrapy retry as they do by default, and Colly as
// Scrapy does. None is told what a good page looks like.
func polite(l *lab) error {
	programs := []struct {
		name string
		run  func(*lab) (haul, error)
	}{
		{"heed", politeHeed},
		{"Colly, with a delay", func(l *lab) (haul, error) {
			_, h, err := l.runColly(tinyPages.size, "-parallel", "4", "-delay", "100ms")
			return h, err
		}},
		{"Scrapy, with AutoThrottle", func(l *lab) (haul, error) {
			_, h, err := l.runScrapy(tinyPages.size, "CONCURRENT_REQUESTS_PER_DOMAIN=4", "DOWNLOAD_DELAY=0.025",
				"AUTOTHROTTLE_ENABLED=True", "AUTOTHROTTLE_START_DELAY=0.5", "SCHEDULER_PRIORITY_QUEUE=scrapy.pqueues.DownloaderAwarePriorityQueue")
			return h, err
		}},
	}
	each := l.size(300, 30)
	for _, program := range programs {
		err := l.within(func(l *lab) error {
			t := &troubled{}
			if _, err := l.startListed(tinyBehind(t.serve), troubledHosts, troubledHosts*each); err != nil {
				return err
			}
			h, err := program.run(l)
			if err != nil {
				return err
			}
			t.mu.Lock()
			defer t.mu.Unlock()
			if h.good == 0 || t.accepted+t.refused < each || t.downUntil.IsZero() {
				return fmt.Errorf("%s did not try the whole list", program.name)
			}
			offered := hiddenBurst + hiddenLimit*t.last.Sub(t.first).Seconds()
			l.note(program.name, fmt.Sprintf("%s of the limit used, %s refused; %d requests into an outage of %s; %d bad pages stored; %d of %d good pages stored",
				percent(float64(t.accepted)/offered), percent(float64(t.refused)/float64(t.accepted+t.refused)),
				t.intoOutage, outage, h.bad, h.good, troubledHosts*each-each/10))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func politeHeed(l *lab) (haul, error) {
	_, err := l.run(l.heed(), "run", listFile, "--out", outDir, "--max-rate", "40/s", "--max-time", "2m")
	// The challenges fail, or are still held at the end: exit code 3 or 4.
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() < 3) {
		return haul{}, err
	}
	return haulOfDelivery(l.path(outDir), tinyPages.size)
}
