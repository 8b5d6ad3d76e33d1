# What --stand-ins lays over the rest. A container cannot have higher limits than podman has itself,
# and podman's API does not lower them by itself.
x-limits: &limits
  ulimits: {nofile: "${TRIAL_OPEN_FILES}", nproc: 4096}

services:
  redis: *limits
  scheduler: *limits
  worker: *limits
  # Compose sends a seccomp profile's text, which podman 4 takes for a path. So this worker gets
  # the same profile as the default of the podman service that makes it.
  browser-worker:
    <<: *limits
    security_opt: !override ["no-new-privileges:true"]
  jaeger: *limits
  site: *limits
