package dashboard_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/internal/ui/report"
	"github.com/heed/heed/internal/ui/view"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// recordJob stores a finished job with many codes, retries, and several causes for one code. Its tasks
// come in no order of source, so a source may stand out only late.
func recordJob(t *testing.T, s store.Store, name string, seed uint64, sources, size int) {
	random, at := rand.New(rand.NewPCG(seed, 0)), time.Now().Add(-time.Hour)
	job := journal.Job{Name: name, Created: at.Add(time.Duration(seed) * time.Second), Finished: time.Now()}
	var events []journal.Event
	var rows []byte
	for i := range size {
		host := random.IntN(sources)
		source := fmt.Sprintf("%s%d.example", name, host)
		task := journal.Task{Source: source, Task: tasks.Task{URL: fmt.Sprintf("https://%s/%c/%d", source, 'a'+random.IntN(3), i)}}
		task.ID = task.Task.ID()
		rows = task.AppendLine(rows)
		end := journal.End{Task: task, Outcome: tasks.Excluded, Code: "robots_disallowed", Reason: "robots.txt forbids it"}
		end.Answer.Kind = []string{"", "listing", "product"}[i%3]
		if host%2 == 0 {
			events = append(events, journal.Event{Change: &journal.Change{Source: source, Kind: journal.ChangeMember, Group: "@even"}})
		}
		for more := random.IntN(20) > 0; more; more = end.Outcome == tasks.Failed && end.Attempts < 3 && random.IntN(2) == 0 {
			status := 400 + random.IntN(16)
			v := []classify.Verdict{
				{Class: classify.Permanent, Code: "http_" + strconv.Itoa(status), Reason: "HTTP " + strconv.Itoa(status)},
				{Class: classify.Throttled, Code: "http_429", Reason: "HTTP 429"},
				{Class: classify.Refused, Code: "challenge", Reason: "challenge " + strconv.Itoa(i)},
				{Class: classify.Invalid, Code: "missing_value", Reason: fmt.Sprintf("expect.css: nothing matches h%d; found page %d", 1+random.IntN(2), i)},
				{Class: classify.OK},
			}[min(random.IntN(10), 4)]
			end.Attempts++
			end.Outcome, end.Class, end.Code, end.Reason = tasks.Failed, v.Class, v.Code, v.Reason
			if v.Class == classify.OK {
				end.Outcome = tasks.Completed
			}
			events = append(events, journal.Event{Attempt: &journal.Attempt{
				ID: task.ID, URL: task.URL, Source: source, Number: end.Attempts, At: at.Add(time.Duration(i) * time.Millisecond),
				Status: 200, Latency: 8 * time.Millisecond, Verdict: v,
			}})
		}
		events = append(events, journal.Event{End: &end})
		job.Counts.Add(end.Outcome, 1)
	}
	check(t, journal.SaveJob(t.Context(), s, job))
	input, err := journal.OpenInput(t.Context(), s, name)
	check(t, err)
	_, err = input.Add(t.Context(), "list", rows)
	check(t, err)
	writer, err := journal.NewWriter(t.Context(), s, name)
	check(t, err)
	check(t, writer.Append(t.Context(), events))
}

// A truth is a delivery's own lines.
type truth struct {
	results  []delivery.Result
	attempts []delivery.Attempt
}

func readLines[T any](t *testing.T, path string) (lines []T) {
	data, err := os.ReadFile(path)
	check(t, err)
	for scanner := bufio.NewScanner(strings.NewReader(string(data))); scanner.Scan(); {
		var line T
		check(t, json.Unmarshal(scanner.Bytes(), &line))
		lines = append(lines, line)
	}
	return lines
}

// under keeps the lines whose URL starts with a host, and perhaps a path.
func (all truth) under(start string) truth {
	start = "https://" + start + "/"
	return truth{
		keep(all.results, func(r delivery.Result) bool { return strings.HasPrefix(r.URL, start) }),
		keep(all.attempts, func(a delivery.Attempt) bool { return strings.HasPrefix(a.URL, start) }),
	}
}

func keep[T any](items []T, wanted func(T) bool) (kept []T) {
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func (all truth) ended(o tasks.Outcome) int {
	return len(keep(all.results, func(r delivery.Result) bool { return r.Outcome == o }))
}

func (all truth) of(class classify.Class) int {
	return len(keep(all.attempts, func(a delivery.Attempt) bool { return a.Class == class }))
}

func (all truth) ok() string { return view.Percent(all.of(classify.OK), len(all.attempts)) }

func (all truth) retries() string {
	again := truth{attempts: keep(all.attempts, func(a delivery.Attempt) bool { return a.Attempt > 1 })}
	if len(again.attempts) == 0 {
		return view.None
	}
	return progress.Count(again.of(classify.OK)) + " of " + progress.Count(len(again.attempts))
}

// A page is parsed HTML, or a part of it.
type page struct {
	t *testing.T
	*html.Node
}

func parse(t *testing.T, text string) page {
	root, err := html.Parse(strings.NewReader(text))
	check(t, err)
	return page{t, root}
}

func (p page) all(selector string) (parts []page) {
	for _, n := range cascadia.QueryAll(p.Node, cascadia.MustCompile(selector)) {
		parts = append(parts, page{p.t, n})
	}
	return parts
}

func (p page) texts(selector string) (texts []string) {
	for _, part := range p.all(selector) {
		var text strings.Builder
		for n := range part.Descendants() {
			if n.Type == html.TextNode {
				text.WriteString(n.Data)
			}
		}
		texts = append(texts, strings.TrimSpace(text.String()))
	}
	return texts
}

// starts wants the texts at a selector to start with some counts and words.
func (p page) starts(selector string, values ...any) {
	p.t.Helper()
	var want []string
	for _, value := range values {
		if n, ok := value.(int); ok {
			value = progress.Count(n)
		}
		want = append(want, value.(string))
	}
	if got := p.texts(selector); len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
		p.t.Errorf("%s: got %q, want %q", selector, got, want)
	}
}

func (p page) checkTotals(all truth) {
	p.starts(".tally dd", len(all.results), all.ended(tasks.Completed), all.ended(tasks.Failed), all.ended(tasks.Excluded), 0)
	p.starts(".facts b", len(all.attempts), all.ok())

	trouble := map[string]int{}
	for _, a := range keep(all.attempts, func(a delivery.Attempt) bool { return a.Class != classify.OK }) {
		trouble[strings.Split(a.URL, "/")[2]]++
	}
	for _, r := range keep(all.results, func(r delivery.Result) bool { return r.Outcome == tasks.Failed }) {
		trouble[r.Source]++
	}
	worst, rows := slices.Sorted(maps.Values(trouble)), p.all(".lines:not(.groups) tbody tr")
	if slices.Reverse(worst); len(rows) != min(len(worst), 50) {
		p.t.Fatalf("%d sources are listed, of %d", len(rows), len(worst))
	}
	for i, row := range rows {
		name := row.texts("th")[0]
		own := all.under(name)
		row.starts("td", own.ended(tasks.Completed), own.ended(tasks.Failed), len(own.attempts), own.ok(), "8 ms")
		if trouble[name] != worst[i] {
			p.t.Errorf("source %d is %s, with %d failures and not %d", i, name, trouble[name], worst[i])
		}
	}
}

func (p page) checkKinds(all truth) {
	var want []any
	for _, kind := range []string{"listing", "product", ""} {
		own := truth{results: keep(all.results, func(r delivery.Result) bool { return r.Kind == kind })}
		want = append(want, own.ended(tasks.Completed), own.ended(tasks.Failed), own.ended(tasks.Excluded))
	}
	p.starts(".kinds td", want...)
}

// checkGroup wants the sums of the sources whose number is even.
func (p page) checkGroup(all truth) {
	even := regexp.MustCompile(`[02468]\.example/`)
	own := truth{
		keep(all.results, func(r delivery.Result) bool { return even.MatchString(r.URL) }),
		keep(all.attempts, func(a delivery.Attempt) bool { return even.MatchString(a.URL) }),
	}
	p.starts(".groups td", own.ended(tasks.Completed), own.ended(tasks.Failed), len(own.attempts), own.ok())
}

// checkReasons wants each row to be true of as many tasks as it says, and the rows to add up.
func (p page) checkReasons(all truth) {
	sum := 0
	for _, row := range p.all("ul.reasons > li") {
		count, _ := strconv.Atoi(strings.ReplaceAll(row.texts("b")[0], ",", ""))
		sum += count
		if words := row.texts("p")[1]; !strings.HasPrefix(words, "and ") {
			outcome, code := row.texts(".pill")[0], row.texts("code")[0]
			row.starts("b", len(keep(all.results, func(r delivery.Result) bool {
				return string(r.Outcome) == outcome && r.Code == code && (r.Reason == words || strings.HasPrefix(r.Reason, words+";"))
			})))
		}
	}
	if missing := len(all.results) - all.ended(tasks.Completed); sum != missing {
		p.t.Errorf("the reasons add up to %d, and %d tasks did not complete", sum, missing)
	}
}

func (p page) checkEndpoints(source string, all truth) {
	for _, row := range p.all("table")[0].all("tbody tr") {
		own := all.under(source + row.texts("th")[0])
		row.starts("td", len(own.attempts), own.ok(), own.retries(), own.of(classify.Throttled), own.of(classify.Refused))
	}
}

func TestEveryFigureIsTheDeliverys(t *testing.T) {
	t.Parallel()
	r, sizes := &rig{t: t, dir: t.TempDir()}, map[string][2]int{"narrow": {3, 400}, "wide": {2000, 5000}}
	record, err := store.OpenFolder(filepath.Join(r.dir, delivery.StoreFolder))
	r.check(err)
	for name, size := range sizes {
		recordJob(t, record, name, 1, size[0], size[1])
	}
	for i := range 12 {
		recordJob(t, record, "later"+strconv.Itoa(i), uint64(2+i), 1, 1)
	}
	r.start("", true)

	for name := range sizes {
		dir := t.TempDir()
		summary, err := delivery.Write(t.Context(), dir, record, name, delivery.Options{})
		r.check(err)
		r.check(report.Write(t.Context(), dir, record, summary, view.Commands{Dir: dir}))
		text, err := os.ReadFile(filepath.Join(dir, report.File))
		r.check(err)
		all := truth{readLines[delivery.Result](t, filepath.Join(dir, delivery.ResultsFile)), readLines[delivery.Attempt](t, filepath.Join(dir, delivery.AttemptsFile))}

		written, live := parse(t, string(text)), parse(t, r.whole("/jobs/"+name))
		for _, p := range []page{written, live} {
			p.checkTotals(all)
			p.checkKinds(all)
			p.checkGroup(all)
			p.checkReasons(all)
		}
		for _, card := range written.all("section[id^=source-]") {
			source := card.texts("h3")[0]
			own, history := all.under(source), parse(t, r.whole("/jobs/"+name+"/source?name="+source))
			card.starts(".facts b", len(own.attempts), own.ok())
			history.starts(".facts b", own.ended(tasks.Completed), own.ended(tasks.Failed), own.ended(tasks.Excluded), len(own.attempts), own.ok())
			card.checkEndpoints(source, all)
			history.checkEndpoints(source, all)
			history.checkReasons(own)
			parse(t, r.whole("/source?name="+source)).starts("ul.names li:only-child", name)
		}
		if name == "narrow" {
			r.checkMissing(name, all)
		}
		codes := written.texts(".tasks code")
		for _, result := range all.results {
			if result.Code != "" && !slices.Contains(codes, result.Code) {
				t.Fatalf("the report shows no missing page with the code %s", result.Code)
			}
		}
	}
}

func TestAPausedSourceIsOnTheOverviewAmongThousands(t *testing.T) {
	t.Parallel()
	r, policy := &rig{t: t, dir: t.TempDir()}, "sources:\n  z.example: {}\n"
	for i := range 2006 {
		policy += fmt.Sprintf("  a%d.example: {}\n", i)
	}
	r.start(policy, true)
	r.check(r.fleet.Command(t.Context(), "z.example", scheduler.Pause))
	r.get("/", "z.example is paused", "heed source resume z.example --server "+r.url)
}

// checkMissing pages through the list, and follows each reason to its own.
func (r *rig) checkMissing(job string, all truth) {
	var listed, want []string
	for skip := 0; skip == len(listed); skip += 100 {
		listed = append(listed, parse(r.t, r.get("/jobs/"+job+"/tasks?skip="+strconv.Itoa(skip))).texts(".tasks th")...)
	}
	for _, result := range keep(all.results, func(r delivery.Result) bool { return r.Outcome != tasks.Completed }) {
		want = append(want, result.URL)
	}
	if !slices.Equal(listed, want) {
		r.t.Errorf("%d pages are listed as missing, and %d are", len(listed), len(want))
	}
	parse(r.t, r.get("/jobs/"+job+"/tasks")).checkReasons(all)
	const cause = "expect.css: nothing matches h2"
	lacking := keep(all.under(job+"1.example").results, func(r delivery.Result) bool { return strings.HasPrefix(r.Reason, cause) })
	r.get("/jobs/"+job+"/tasks?source="+job+"1.example&reason="+url.QueryEscape(cause), "<h1>"+progress.Plural(len(lacking), "missing page"))
}
