{{define "backoff"}}{attempts: {{.Attempts}}, base: {{time .Base}}, cap: {{time .Cap}}}{{end}}
{{- with .Policy -}}
defaults:
  rate: {{.Rate}}
  max_rate: {{.MaxRate}}
  concurrency: {{.Concurrency}}
  volume: {{if .Volume.Auto}}auto{{else}}{{.Volume.Limit}}{{end}}/{{time .Volume.Window}}
  {{if .Bandwidth}}bandwidth: {{.Bandwidth}}B/s{{end}}
  pace_jitter: {{percent .PaceJitter}}
  robots: {{if .ObeyRobots}}obey{{else}}ignore{{end}}
  timeout: {connect: {{time .Timeout.Connect}}, read: {{time .Timeout.Read}}, total: {{time .Timeout.Total}}}
  retry:
    deadline: {{time .Retry.Deadline}}
    budget: {{if .RetryBudget.Rate.N}}{{.RetryBudget.Rate}}{{else}}{{percent .RetryBudget.Share}}{{end}}
    jitter: {{.Retry.Jitter}}
    transport: {{template "backoff" .Retry.Transport}}
    server: {{template "backoff" .Retry.Server}}
    corrupt: {{template "backoff" .Retry.Corrupt}}
    throttled: {{template "backoff" .Retry.Throttled}}
  breaker:
    failures: {{.Breaker.Failures}}
    ratio: {{percent .Breaker.Ratio}}
    successes: {{.Breaker.Successes}}
    cooldown: {{time .Breaker.Cooldown}}
    max_cooldown: {{time .Breaker.MaxCooldown}}
  refusal: {action: {{if eq .Refusal.Action "slow"}}slow{{else}}hold{{end}}, cooldown: {{time .Refusal.Cooldown}}}
{{- end}}
{{- with .Signals}}
  classify:
  {{- range .}}
    - {status: [{{range .Status}}{{.}}, {{end}}], class: {{.Class}}{{if .Wait}}, wait: {{time .Wait}}{{end}}}
  {{- end}}
{{- end}}
sources:
{{- range $name, $site := .Sites}}
  {{$name}}: {hosts: ["{{$site.Host}}"]}
{{- end}}
