//go:build unix

package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/heed/heed/internal/testkit"
)

const (
	apiToken = "integration-token"
	// apiPoll keeps the tests' own questions from loading the machine.
	apiPoll = 100 * time.Millisecond
)

// call makes a request of the API, at the first scheduler that gives a good answer.
func (f *fleet) call(method, path string) (body []byte, err error) {
	for _, s := range f.schedulers {
		if body, err = fetchFrom(method, s.url+"/v1"+path); err == nil {
			break
		}
	}
	return body, err
}

func fetchFrom(method, url string) ([]byte, error) {
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+apiToken)
	response, err := (&http.Client{Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return body, err
}

// What the tests read of the API's answers.
type (
	apiWait struct {
		Code, Reason string
		Until        time.Time
	}
	apiJob struct {
		State string
		counts
		Stalled apiWait
	}
	apiSource struct {
		Ceiling      float64
		LearnedLimit float64 `json:"learned_limit"`
		Wait         apiWait
		Changes      []struct{ At, Reason string }
	}
	apiWorker struct {
		Name string
		Busy int
		Wait apiWait
	}
	apiFleet struct {
		Workers     []apiWorker
		SlotsWanted int    `json:"slots_wanted"`
		ConfigError string `json:"config_error"`
	}
)

// watch asks the API for path until the answer is the one awaited, and returns that.
func watch[T any](f *fleet, path, what string, done func(T) bool) (answer T) {
	f.t.Helper()
	var last string
	finished := false
	defer func() {
		if !finished {
			f.t.Logf("the last answer for %s: %s", path, last)
		}
	}()
	testkit.Eventually(f.t, what, func() bool {
		body, err := f.call(http.MethodGet, path)
		if err != nil {
			last = err.Error()
		} else {
			last, answer = string(body), *new(T)
			check(f.t, json.Unmarshal(body, &answer))
			finished = done(answer)
		}
		if !finished {
			time.Sleep(apiPoll)
		}
		return finished
	})
	return answer
}

func (f *fleet) awaitWorkers(n int) {
	f.t.Helper()
	watch(f, "/fleet", fmt.Sprintf("the fleet to have %d workers", n), func(a apiFleet) bool { return len(a.Workers) == n })
}

func (f *fleet) awaitWorker(name, what string, done func(apiWorker) bool) {
	f.t.Helper()
	watch(f, "/fleet", what, func(a apiFleet) bool {
		return slices.ContainsFunc(a.Workers, func(w apiWorker) bool { return w.Name == name && done(w) })
	})
}

// awaitWait returns once a site's source is waiting for the given reason.
func (f *fleet) awaitWait(s *site, code string) apiWait {
	f.t.Helper()
	return watch(f, "/sources/"+s.source(), "the source to wait with "+code, func(a apiSource) bool { return a.Wait.Code == code }).Wait
}
