package dashboard_test

import (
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
		r.get("/search?q=PLAT", "<h1>@platform", "/source?name=shop", "<td>3</td>", "paused", "Pause")
		r.get("/source?name=shop", "/source?name=%40platform")
		parse(t, r.whole("/jobs/nightly")).starts(".groups tbody th, .groups td.wide p", "@platform declared", "shop")
		r.check(r.fleet.Stop())
		r.start(policy, true)
	}
	r.ask(r.url+"/source?name=@none", nil, http.StatusNotFound, "Nothing matches")
}
