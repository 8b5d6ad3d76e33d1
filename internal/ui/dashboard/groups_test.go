package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/testkit"
)

func TestAGroupIsFoundAndCountsItsSourcesWork(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	r.site = testkit.NewSite(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "900")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	hosts := "{hosts: ['" + strings.TrimPrefix(r.site.URL, "http://") + "']"
	policy := "defaults: {robots: ignore}\nsources: {shop: " + hosts + "}}\ngroups: {platform: " + hosts + ", max_rate: 50/s}}\n"
	r.start(policy, true)
	_, _, err := r.fleet.Open(t.Context(), scheduler.Spec{Name: "nightly"})
	r.check(err)
	r.add("first", r.site.URLs("/item/", 3)...)
	testkit.Eventually(t, "the group to wait with all three tasks", func() bool {
		groups, _ := r.fleet.Groups(t.Context())
		return len(groups) == 1 && groups[0].Limits.Wait != nil && groups[0].Limits.Backlog == 3
	})
	r.check(r.fleet.Flush(t.Context(), "nightly"))
	for range 2 { // after the restart, the source waits and so joins nothing
		r.get("/search?q=PLAT", "<h1>@platform", "/source?name=shop", `"Backlog">3<`, "paused", "Pause")
		r.get("/source?name=shop", "/source?name=%40platform")
		parse(t, r.whole("/jobs/nightly")).starts(".groups tbody th, .groups td.wide p", "@platform declared", "shop")
		r.check(r.fleet.Stop())
		r.start(policy, true)
	}
	r.ask(r.url+"/source?name=@none", nil, http.StatusNotFound, "Nothing matches")
}

func TestAPausedGroupIsWhatItsSourcesOfferToResume(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), site: testkit.NewSite(t, testkit.Page)}
	r.start("defaults: {robots: ignore}\ngroups: {rack: {networks: [127.0.0.0/8]}}", true)
	r.post("pause", "source=@rack", nil, http.StatusOK)
	_, _, err := r.fleet.Open(t.Context(), scheduler.Spec{Name: "nightly"})
	r.check(err)
	r.add("first", r.site.URL)
	testkit.Eventually(t, "the job to wait", func() bool { return len(r.job().Waits) == 1 })

	for _, path := range []string{"/", "/jobs/nightly", "/source?name=" + r.job().Waits[0].Source} {
		page := r.get(path, `name="source" value="@rack"><button>Resume`, "heed source resume @rack --server")
		if strings.Count(page, "<button>Resume") != 1 {
			t.Errorf("%s also offers to resume the source, which would change nothing:\n%s", path, page)
		}
	}
}

func TestAPausedGroupCrowdsNoPausedSourceOffTheOverview(t *testing.T) {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), site: testkit.NewSite(t, testkit.Page)}
	host := strings.TrimPrefix(r.site.URL, "http://")
	policy := "defaults: {robots: ignore}\ngroups: {platform: {hosts: ['" + host + "']}}\nsources:\n"
	var shops []string
	for i := range 12 {
		shops = append(shops, fmt.Sprint("shop", i))
		policy += fmt.Sprintf("  %s: {hosts: ['%s/%[1]s']}\n", shops[i], host)
	}
	r.start(policy, true)
	r.check(r.fleet.Command(t.Context(), "@platform", scheduler.Pause))
	r.check(r.fleet.Command(t.Context(), "z.example", scheduler.Pause))
	_, _, err := r.fleet.Open(t.Context(), scheduler.Spec{Name: "nightly"})
	r.check(err)
	for _, shop := range shops {
		r.add(shop, r.site.URL+"/"+shop)
	}
	testkit.Eventually(t, "every shop to wait", func() bool {
		waits, _ := r.fleet.Waits(t.Context(), "nightly")
		return len(waits) == len(shops)
	})
	if page := r.get("/", "heed source resume z.example"); strings.Contains(page, "More sources are paused") {
		t.Errorf("only one source is paused:\n%s", page)
	}

	for _, shop := range shops {
		r.post("pause", "source="+shop, nil, http.StatusOK)
	}
	r.get("/", "More sources are paused")
}
