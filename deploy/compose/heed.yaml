# The fleet's policy; docs/config.md lists the keys. A saved change takes effect in a few seconds.

# user_agent: heed (+https://example.com/contact)
allow_networks: []
trace_url: http://localhost:16686/trace/{id}
# retention: 30d

defaults:
  rate: 2/s
  max_rate: 10/s
  concurrency: 4
