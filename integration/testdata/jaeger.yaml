# Jaeger in memory, on the loopback addresses that the test chooses and no others.
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}
  telemetry:
    metrics: {level: none}
    logs: {level: warn}

extensions:
  jaeger_storage:
    backends:
      memory: {memory: {max_traces: 10000}}
  jaeger_query:
    storage: {traces: memory}
    enable_tracing: false
    http: {endpoint: "${env:QUERY_HTTP}"}
    grpc: {endpoint: "${env:QUERY_GRPC}"}

receivers:
  otlp:
    protocols:
      http: {endpoint: "${env:OTLP_HTTP}"}
      grpc: {endpoint: "${env:OTLP_GRPC}"}

exporters:
  jaeger_storage_exporter: {trace_storage: memory}
