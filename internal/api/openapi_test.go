package api

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/heed/heed/internal/output/delivery"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/scheduler"
	"github.com/heed/heed/internal/wire/permit"
	"github.com/heed/heed/internal/wire/status"
)

// Described is for the tests outside the package too.
func Described(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromData(description)
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestEveryRouteIsDescribed(t *testing.T) {
	var served, described []string
	for _, route := range (&server{Options{Scheduler: &scheduler.Scheduler{}}}).routes() {
		served = append(served, strings.ReplaceAll(route.pattern, "...}", "}"))
	}
	for path, item := range Described(t).Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	slices.Sort(served)
	slices.Sort(described)
	if !slices.Equal(served, described) {
		t.Errorf("served:\n%v\ndescribed:\n%v", served, described)
	}
}

// fieldsOf names the fields that a value can have in JSON: those in its tags, and those that it writes by itself.
func fieldsOf[T any](t *testing.T, value T) []string {
	t.Helper()
	fields := map[string]json.RawMessage{}
	text, err := json.Marshal(value)
	if err != nil || json.Unmarshal(text, &fields) != nil {
		t.Fatalf("%T is no JSON object", value)
	}
	for _, f := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = nil
		}
	}
	return slices.Sorted(maps.Keys(fields))
}

func TestEveryFieldIsDescribed(t *testing.T) {
	schemas := Described(t).Components.Schemas
	schemas["Task"] = schemas["Row"].Value.Properties["task"]
	for name, fields := range map[string][]string{
		"Problem": fieldsOf(t, Problem{}), "Spec": fieldsOf(t, Spec{}), "Added": fieldsOf(t, Added{}),
		"Retried": fieldsOf(t, Retried{}), "StoreInfo": fieldsOf(t, StoreInfo{}), "Object": fieldsOf(t, Object{}),
		"Job": fieldsOf(t, status.Job{Forecast: 1e9, AtLeast: 1e9}), "Source": fieldsOf(t, status.Source{VolumeWindow: 1e9}),
		"Incident": fieldsOf(t, status.Trouble{}), "Sample": fieldsOf(t, status.Sample{}),
		"Wait": fieldsOf(t, status.Wait{}), "Fleet": fieldsOf(t, status.Fleet{}), "Worker": fieldsOf(t, status.Worker{}),
		"Request": fieldsOf(t, permit.Request{}), "Ask": fieldsOf(t, permit.Ask{}), "Grant": fieldsOf(t, permit.Grant{}),
		"NoTurn": fieldsOf(t, permit.NoTurn{}), "Report": fieldsOf(t, permit.Report{}), "Ruling": fieldsOf(t, permit.Ruling{}),
		"NewSchedule": fieldsOf(t, NewSchedule{}), "Schedule": fieldsOf(t, status.Schedule{}), "Skipped": fieldsOf(t, status.Skipped{}),
		"ScheduledJob": fieldsOf(t, status.ScheduledJob{}), "RecordChanges": fieldsOf(t, journal.RecordChanges{}),
		"Change": fieldsOf(t, journal.Change{}), "Task": fieldsOf(t, journal.Task{}.Task), "Result": fieldsOf(t, delivery.Result{}),
	} {
		if described := slices.Sorted(maps.Keys(schemas[name].Value.Properties)); !slices.Equal(fields, described) {
			t.Errorf("%s has\n%v\nand openapi.yaml says\n%v", name, fields, described)
		}
	}
	for _, p := range problems {
		if !strings.Contains(schemas["Problem"].Value.Properties["code"].Value.Description, p.code) {
			t.Errorf("the code %s is not described", p.code)
		}
	}
}
