# The fleet's policy; docs/config.md lists the keys. An applied change takes effect, with no restart,
# once the kubelet has refreshed the mounted file.

# user_agent: heed (+https://example.com/contact)
allow_networks: [] # network-policies.yaml must allow them too
# retention: 30d

defaults:
  rate: 2/s
  max_rate: 10/s
  concurrency: 4
