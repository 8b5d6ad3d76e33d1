package api_test

import (
	"fmt"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/wire/status"
)

// useSchedules goes through every operation on a schedule. The fleet has a job named a.
func (f *fleet) useSchedules(url string) {
	t := f.t
	asked := func(name, more string) string { return fmt.Sprintf(`{"name":%q,"cron":"@yearly",%s}`, name, more) }
	list := fmt.Sprintf(`"list":%q`, url)
	for _, bad := range []string{
		asked("s", `"keep":1`), asked("s", list+`,"tz":"Mars"`), asked("s", list+`,"keep":-1`), asked("s", list+`,"rules":"defaults: {rate: 1/s}"`),
		asked("s", `"rows":[7]`), asked("s.t", list), asked("../s", list),
	} {
		f.ask("POST /v1/schedules", bad, 400)
	}
	f.ask("POST /v1/schedules", asked("a", list), 409)
	f.ask("POST /v1/schedules", asked("s", list), 201)
	f.ask("POST /v1/schedules", asked("s", fmt.Sprintf(`"rows":[{"task":{"url":%q}}],"keep":2`, url)), 200)
	f.ask("POST /v1/jobs", `{"name":"s"}`, 409)

	job := decode[status.Job](f.ask("POST /v1/schedules/s/run?accept_changes=true", "", 201))
	if j := f.finished(job.Name); j.Completed != 1 {
		t.Errorf("got %+v", j)
	}
	listed := decode[api.Page[status.Schedule]](f.ask("GET /v1/schedules", "", 200)).Items
	if s := decode[status.Schedule](f.ask("GET /v1/schedules/s", "", 200)); len(listed) != 1 || s.Keep != 2 || s.Latest().Name != job.Name {
		t.Errorf("got %+v, of %d", s, len(listed))
	}
	f.ask("DELETE /v1/schedules/s", "", 204)
	f.ask("GET /v1/schedules/s", "", 404)
	f.ask("GET /v1/jobs/"+job.Name, "", 200)
}
