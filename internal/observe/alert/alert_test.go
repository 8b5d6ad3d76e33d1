package alert

import (
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/classify"
)

var (
	outage = status.Trouble{Kind: journal.ChangeCircuitOpen, Source: "shop", Reason: "5 failures in a row", Jobs: []string{"nightly"}, Queued: 40}
	block  = status.Trouble{Kind: journal.ChangeBlocked, Source: "news"}
)

func TestAnIncidentHasOneAlertAndOneEnd(t *testing.T) {
	inRig(t, func(r *rig) {
		r.configure("alerts: {webhook: \"http://hook.example/\"}\ntrace_url: \"http://jaeger.example/trace/{id}\"")
		r.start()
		full := outage
		full.Reason, full.Since, full.NextProbe = "it said <!channel>", time.Now().Add(-time.Minute), time.Now().Add(time.Minute)
		full.Sample = status.Sample{
			Job: "nightly", URL: "https://shop.example/a?token=hunter2", Status: 502, Class: classify.Server,
			Evidence: "evidence/aa/page.html 12", TraceID: "abc",
		}
		r.trouble(time.Minute, full)
		r.attempt("shop", "", classify.OK)
		r.trouble(quietFor / 2) // too short a lull to be an end
		r.trouble(time.Minute, full)
		a := r.wants(journal.ChangeCircuitOpen)[0]
		want := Sample{
			URL: "https://shop.example/a?token=REDACTED", Status: 502, Evidence: "evidence/aa/page.html",
			TraceID: "abc", TraceURL: "http://jaeger.example/trace/abc",
		}
		if a.Sample != want || a.Class != classify.Server || a.Queued != 40 || !a.FirstSeen.Equal(full.Since) || !a.NextProbe.Equal(full.NextProbe) {
			t.Errorf("the alert is %+v", a)
		}
		if !strings.Contains(a.Text, "shop keeps failing") || strings.Contains(a.Text, "<!") {
			t.Errorf("the text is %q", a.Text)
		}

		r.attempt("shop", "", classify.OK)
		r.trouble(time.Minute)
		if end := r.wants(journal.ChangeCircuitOpen, Recovered)[1]; end.Incident != a.Incident || end.Was != a.Kind || len(r.stored()) > 0 {
			t.Errorf("the end is %+v, and the store holds %v", end, r.stored())
		}
		r.trouble(time.Minute, full)
		if r.wants(journal.ChangeCircuitOpen, Recovered, journal.ChangeCircuitOpen)[2].Incident == a.Incident {
			t.Error("a second outage has the first one's id")
		}
	})
}

func TestOnlyProofOrLackOfWorkEndsAnIncident(t *testing.T) {
	const route = "office/proxy.example:3128"
	inRig(t, func(r *rig) {
		r.configure("alerts: {webhook: \"http://hook.example/\"}\npools: {office: {proxies: [\"http://proxy.example:3128\"]}}")
		r.start()
		r.trouble(time.Second, status.Trouble{Kind: journal.ChangeQuarantine, Source: "shop", Route: route},
			status.Trouble{Kind: journal.ChangeContract, Source: "news"})
		r.set(func() { r.standby, r.backlog = true, 0 })
		r.trouble(time.Minute)
		r.set(func() { r.standby, r.backlog = false, 1 }) // a new term, which knows of neither
		r.trouble(time.Second)
		r.attempt("shop", "office/other.example:3128", classify.OK)
		r.attempt("news", "", classify.Permanent)
		r.trouble(time.Minute)
		r.wants(journal.ChangeQuarantine, journal.ChangeContract)

		r.attempt("shop", route, classify.OK)
		r.trouble(time.Minute)
		r.set(func() { r.backlog = 0 })
		r.trouble(time.Minute)
		heard := r.wants(journal.ChangeQuarantine, journal.ChangeContract, Recovered, Recovered)
		if !strings.Contains(heard[2].Reason, "works again") || !strings.Contains(heard[3].Reason, "not known to work") {
			t.Errorf("the ends are %+v", heard[2:])
		}
	})
}

func TestAlertsWaitForAHookThatIsDown(t *testing.T) {
	for _, down := range []int{0, http.StatusFound, http.StatusNotFound, http.StatusTooManyRequests, http.StatusBadGateway} {
		inRig(t, func(r *rig) {
			r.answer(down)
			r.start()
			r.trouble(time.Minute, outage)
			r.attempt("shop", "", classify.OK)
			r.trouble(time.Minute)
			if n := r.alerter.Pending(); n != 2 || r.alerter.Failed() == 0 {
				t.Errorf("%d: %d alerts are pending after %d failures", down, n, r.alerter.Failed())
			}
			began := time.Now()
			if r.stop(); time.Since(began) > flushTime || r.posts > 15 || down == http.StatusTooManyRequests && r.posts > 3 {
				t.Errorf("%d: stopping took %s, after %d posts", down, time.Since(began), r.posts)
			}
			r.answer(http.StatusOK)
			r.start()
			r.trouble(time.Minute)
			r.wants(journal.ChangeCircuitOpen, Recovered)
			if log := r.logged(); strings.Contains(log, "s3cret") || strings.Contains(log, "hook.example") {
				t.Errorf("%d: the log gives the webhook away:\n%s", down, log)
			}
		})
	}
}

func TestAnAlertThatIsRefusedHoldsUpNoOther(t *testing.T) {
	inRig(t, func(r *rig) {
		r.status = func(a Alert) int {
			if a.Source == "shop" {
				return http.StatusBadRequest
			}
			return http.StatusOK
		}
		r.start()
		r.trouble(time.Minute, outage, block)
		r.wants(journal.ChangeBlocked)
	})
}

func TestAFullStoreSilencesNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		r.store.full = true
		r.start()
		r.trouble(time.Minute, outage)
		r.set(func() { r.standby = true })
		r.trouble(time.Minute, outage)
		r.set(func() { r.standby = false })
		r.trouble(time.Minute, outage)
		r.wants(journal.ChangeCircuitOpen)
	})
}

func TestLocalRunsShareIncidents(t *testing.T) {
	inRig(t, func(r *rig) {
		r.local, r.backlog = true, 0
		r.start()
		r.trouble(0, block)
		r.restart() // the last look finds it
		r.wants(journal.ChangeBlocked)
		r.trouble(time.Hour) // a run for other sources
		r.restart()
		r.trouble(time.Minute, block)
		r.restart()
		r.wants(journal.ChangeBlocked)
		r.attempt("news", "", classify.OK)
		r.trouble(0)
		r.stop()
		r.wants(journal.ChangeBlocked, Recovered)
	})
}

func TestStoredIncidents(t *testing.T) {
	first, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	inRig(t, func(r *rig) {
		for key, text := range map[string][]byte{"first": first, "newer": []byte(`{"format":2,"alert":7}`), "damaged": []byte("{")} {
			if err := store.PutBytes(r.t.Context(), r.store, "alerts/"+key+".json", text); err != nil {
				t.Fatal(err)
			}
		}
		r.start()
		r.trouble(time.Minute, outage)
		r.attempt("shop", "", classify.OK)
		r.trouble(time.Minute)
		if r.wants(Recovered)[0].Incident != "first" || len(r.stored()) != 2 {
			t.Errorf("the store holds %v", r.stored())
		}
		if log := r.logged(); !strings.Contains(log, "upgrade heed") || !strings.Contains(log, "damaged.json is damaged") {
			t.Errorf("the log is:\n%s", log)
		}
	})
}

func TestAWaveringForecastRaisesOneAlert(t *testing.T) {
	inRig(t, func(r *rig) {
		job := status.Job{Name: "nightly", State: status.Running, Created: time.Now(), Deadline: time.Now().Add(5 * time.Hour)}
		job.Deferred = 10
		forecast := func(d time.Duration, shares ...float64) {
			for range 5 {
				for _, share := range shares {
					job.Forecast = time.Duration(share * float64(time.Until(job.Deadline)))
					r.set(func() { r.jobs = []status.Job{job} })
					r.trouble(d)
				}
			}
		}
		r.start()
		forecast(20*time.Second, 1.2, 0.8)
		r.wants()
		forecast(time.Minute, 1.2)
		r.restart()
		forecast(2*time.Minute, 0.95, 1.05, 0)
		forecast(20*time.Second, 0.5, 1.2)
		r.wants(DeadlineAtRisk)
		forecast(time.Minute, 0.5)
		forecast(time.Minute, 2)
		job.State = status.Finished
		forecast(time.Second, 0)
		r.wants(DeadlineAtRisk, Recovered, DeadlineAtRisk, Recovered)
	})
}

// Whatever happens to the scheduler and the hook, each outage that is seen is told once, and then its end.
func TestEveryOutageIsToldOnce(t *testing.T) {
	for seed := range uint64(8) {
		inRig(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			r.start()
			var want []string
			for range 4 {
				for _, troubles := range [][]status.Trouble{{outage}, nil} {
					r.trouble(time.Second, troubles...)
					for range random.IntN(4) {
						switch random.IntN(3) {
						case 0:
							r.restart()
						case 1:
							r.set(func() { r.standby = true })
							r.trouble(time.Duration(random.IntN(20))*time.Second, troubles...)
							r.set(func() { r.standby = false })
						case 2:
							r.answer([]int{0, http.StatusOK, http.StatusBadGateway}[random.IntN(3)])
						}
						r.trouble(time.Second, troubles...)
					}
				}
				r.attempt("shop", "", classify.OK)
				r.trouble(2 * quietFor)
				want = append(want, journal.ChangeCircuitOpen, Recovered)
			}
			r.answer(http.StatusOK)
			r.trouble(time.Minute)
			r.wants(want...)
		})
	}
}

func TestCheckHook(t *testing.T) {
	t.Setenv("GOOD_HOOK", "https://hook.example/s3cret")
	t.Setenv("BAD_HOOK", "s3cret")
	for hook, want := range map[config.Template]string{"": "", "${GOOD_HOOK}": "", "${BAD_HOOK}": "not an http", "${UNSET_HOOK}": "UNSET_HOOK"} {
		err := CheckHook(&config.Config{Alerts: config.Alerts{Webhook: hook}})
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret")) {
			t.Errorf("%q: want an error with %q, got %v", hook, want, err)
		}
	}
}
