package alert

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/output/changes"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/wire/status"
)

func TestASitesTextStaysTextInEachFormat(t *testing.T) {
	const hostile = "<!channel> <users/all> <@U1> @everyone [pay](https://evil.example/a_b) **now** ```\n# & "
	a := Alert{Kind: journal.ChangeBlocked, Source: "shop", Reason: hostile + strings.Repeat("_é", 5000)}
	a.Text = a.words()
	for format, c := range map[config.AlertFormat]struct {
		keys, field, has string
		most             int
	}{
		config.FormatSlack:      {`["text","mrkdwn","unfurl_links","unfurl_media"]`, "text", "# &amp; ", 4000},
		config.FormatDiscord:    {`["content","allowed_mentions","flags"]`, "content", `\[pay\](https://evil.example/a_b) \*\*now\*\* `, 2000},
		config.FormatGoogleChat: {`["text"]`, "text", "**now** ''' #", 4096},
	} {
		body, err := a.body(format)
		text := gjson.GetBytes(body, c.field).Str
		if err != nil || gjson.GetBytes(body, "@keys").Raw != c.keys || !strings.Contains(text, c.has) || utf8.RuneCountInString(text) > c.most ||
			strings.ContainsAny(text, "<>\n") || strings.Contains(text, "@everyone") {
			t.Errorf("%s: %.400s, %v", format, body, err)
		}
		if format == config.FormatDiscord && gjson.GetBytes(body, "allowed_mentions.parse").Raw != "[]" {
			t.Errorf("Discord may mention: %.80s", body[len(body)-80:])
		}
	}
}

var nightly = Ending{
	Job: "nightly", State: status.Finished, Counts: journal.Counts{Discovered: 3, Completed: 2, Failed: 1}, RecordChanges: &changes.Counts{Changed: 2},
	Warnings: []journal.Warning{{Code: CoverageFell, Count: 12, Reason: "price is lost", URL: "https://ann:s3cret@shop.example/1"}},
}

func TestAnEndingsAlerts(t *testing.T) {
	c := &config.Config{Alerts: config.Alerts{Webhook: "http://hook.example"}}
	if got := nightly.Alerts(c, time.Time{}, time.Time{}); len(got) != 1 || got[0].Kind != CoverageFell {
		t.Errorf("without on_finish: %+v", got)
	}
	c.OnFinish = true
	body, _ := json.Marshal(nightly.Alerts(c, time.Time{}, time.Time{})[1])
	got := gjson.GetBytes(body, "[kind,job,completed,failed,record_changes.changed,warnings.0.code]").Raw
	if got != `["job_finished","nightly",2,1,2,"coverage_fell"]` || strings.Contains(string(body), "s3cret") {
		t.Errorf("%s", body)
	}
}

func TestAnOutboxOutlastsAHookThatIsDown(t *testing.T) {
	inRig(t, func(r *rig) {
		r.stop = func() {}
		r.configure(`alerts: {webhook: "http://hook.example", on_finish: true}`)
		send := func(alerts ...Alert) error {
			o := NewOutbox(Options{Store: r.store, Log: slog.New(slog.DiscardHandler)})
			o.client.Transport = r
			ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
			defer cancel()
			if err := o.Add(ctx, r.Config(), alerts...); err != nil {
				r.t.Fatal(err)
			}
			return o.Send(ctx, r.Config)
		}
		alerts := nightly.Alerts(r.Config(), time.Now(), time.Now())
		r.answer(http.StatusBadGateway)
		if err := send(alerts...); err == nil {
			r.t.Error("a hook that is down took the alerts")
		}
		r.answer(http.StatusOK)
		for _, again := range [][]Alert{alerts[:1], nil} {
			if err := send(again...); err != nil {
				r.t.Error(err)
			}
			r.wants(CoverageFell, JobFinished)
		}
	})
}
