package dashboard_test

import (
	"archive/zip"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/heed/heed/internal/testkit"
	"github.com/heed/heed/internal/wire/status"
	"github.com/heed/heed/pkg/tasks"
)

// post sends an action's form, as adjust leaves it, and follows its redirect.
func (r *rig) post(action, form string, adjust func(*http.Request), status int, words ...string) string {
	r.t.Helper()
	body, _ := r.ask(r.url+"/actions/"+action, func(req *http.Request) {
		req.Method, req.Body = http.MethodPost, io.NopCloser(strings.NewReader(form))
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if adjust != nil {
			adjust(req)
		}
	}, status, words...)
	return body
}

func (r *rig) job() status.Job {
	job, err := r.fleet.Job(r.t.Context(), "nightly")
	r.check(err)
	return job
}

func asReader(req *http.Request) { req.SetBasicAuth(readToken, readToken) }

func TestOnlyAFullTokenActsAndOnlyFromThisSite(t *testing.T) {
	r := newRig(t, true)
	const form = "job=nightly&source=shop&file=results.jsonl&confirmed=yes"
	for _, action := range []string{"pause", "resume", "forget", "retry", "cancel", "download"} {
		r.post(action, form, asReader, http.StatusForbidden, "can only look")
		r.post(action, form, func(req *http.Request) { req.Header.Set("Sec-Fetch-Site", "cross-site") }, http.StatusForbidden, "another site")
		r.post(action, form, func(req *http.Request) { req.Header.Set("Origin", "http://page.example") }, http.StatusForbidden, "another site")
		r.ask(r.url+"/actions/"+action+"?"+form, nil, http.StatusNotFound)
	}
	if page, _ := r.ask(r.url+"/jobs/nightly", asReader, http.StatusOK, "http_404"); strings.Contains(page, "/actions/") {
		t.Error("a reader is offered actions")
	}
	r.post("cancel", "job=nightly", nil, http.StatusOK, "cannot be undone")
	r.post("forget", "source=fence", nil, http.StatusOK, "cannot be undone")
	r.get("/confirm/cancel?job=nightly", "Cancel job nightly?")
	r.ask(r.url+"/confirm/cancel?job=nightly", asReader, http.StatusForbidden, "can only look")
	for _, pointless := range []string{"pause?source=shop", "cancel?source=shop", "cancel?job=other", "forget?job=nightly"} {
		r.ask(r.url+"/confirm/"+pointless, nil, http.StatusNotFound)
	}
	if job := r.job(); job.State != status.Running || len(job.Waits) != 1 || job.Waits[0].Code != "blocked" {
		t.Errorf("something was done: %+v", job)
	}

	r.post("cancel", "job=nightly&confirmed=yes", nil, http.StatusOK, "The job is cancelled")
	// A job counts as running until its end is saved.
	testkit.Eventually(t, "the job to end", func() bool { return r.job().State == status.Cancelled })
	r.get("/confirm/cancel?job=nightly", "<h1>nightly")
	r.post("retry", "job=nightly", nil, http.StatusConflict, "was cancelled")
	log := r.log.String()
	if strings.Count(log, "was refused") != 19 || !strings.Contains(log, `operator acted on the dashboard" action=cancel job=nightly user=anyone`) ||
		strings.Contains(log, token) || strings.Contains(log, readToken) {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestADownloadHasEveryTask(t *testing.T) {
	r := newRig(t, false)
	if results := r.post("download", "job=nightly&file=results.jsonl", nil, http.StatusOK); strings.Count(results, "\n") != r.job().Discovered {
		t.Errorf("got:\n%s", results)
	}
	r.post("download", "job=nightly&file="+url.QueryEscape("../results.jsonl"), nil, http.StatusNotFound)
	data := r.post("download", "job=nightly&file=delivery.zip", nil, http.StatusOK)
	archive, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	r.check(err)
	for _, name := range []string{"results.jsonl", "attempts.jsonl", "records.csv", "summary.json", "report.html"} {
		if _, err := archive.Open(name); err != nil {
			t.Error(err)
		}
	}
}

func TestSearchForgives(t *testing.T) {
	r := newRig(t, true)
	host, page := strings.TrimPrefix(r.site.URL, "http://"), r.site.URL+"/item/3"
	for query, want := range map[string]string{
		" NIGHT ": "<h1>nightly", "Sho": "<h1>shop", "shop": "<h1>shop", host: "<h1>shop", "127.0.0": "/source?name=fence", page: "Look for this task in a job",
	} {
		r.get("/search?q="+url.QueryEscape(query), want)
	}
	r.get("/source?name="+url.QueryEscape(" Fence"), "<h1>fence", "/jobs/nightly/source?name=fence")
	for _, query := range []string{" " + page + " ", host + "/item/3", strings.ToUpper(page) + "/#top", r.site.URL + "/item/%33"} {
		r.get("/jobs/nightly/task?q="+url.QueryEscape(query), `<h1 class="long">`+page)
	}
	r.get("/jobs/nightly/task?q=PICT", "<h1>1 missing page", "http_410")
	r.get("/jobs/nightly/task?q=fence", "<h1>20 missing pages")
	r.ask(r.url+"/search?q=nothing", nil, http.StatusNotFound, "Nothing matches", "Back to the overview")
}

func TestTasksThatShareAURLHaveCardsOfTheirOwn(t *testing.T) {
	r := newRig(t, true)
	address := r.fence.URL + "/order" // where nothing ends, so the journal does not have them
	list := []tasks.Task{{URL: address}, {URL: address, Method: "POST", Body: "1"}, {URL: address, Method: "POST", Body: "2"}}
	r.addTasks("nightly", "orders", list...)
	cards := strings.Split(r.get("/jobs/nightly/task?q="+url.QueryEscape(address)), "<section")[1:]
	for i, task := range list {
		if !strings.Contains(cards[i], "<b>"+cmp.Or(task.Method, "GET")) || !strings.Contains(cards[i], "heed explain "+task.ID().String()) {
			t.Errorf("card %d is:\n%s", i, cards[i])
		}
	}
}
