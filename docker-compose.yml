# A fleet on one machine. docs/operating.md explains it.
#
#   printf 'HEED_TOKEN=%s\nREDIS_PASSWORD=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) >.env
#   docker compose up --build --wait --scale worker=3
#
# The API and the dashboard are at http://127.0.0.1:8080, and Jaeger at http://127.0.0.1:16686.
name: heed

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-fleet: &fleet
  HEED_REDIS: redis://:${REDIS_PASSWORD:-}@redis:6379
  HEED_STORE: file:///var/lib/heed
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

x-healthcheck: &healthcheck
  test: [CMD, healthcheck, "http://127.0.0.1:8080/readyz"]
  interval: 5s
  timeout: 5s
  start_period: 2m

x-worker: &worker
  <<: *confined
  environment: *fleet
  env_file: [{path: worker.env, required: false}] # the variables of sources and pools
  # /tmp takes large bodies, so it is a disk and not memory.
  volumes: ["store:/var/lib/heed", /tmp]
  depends_on:
    redis: {condition: service_healthy}
  healthcheck: *healthcheck
  stop_grace_period: 2m30s # longer than --grace
  ulimits: {nofile: 65536}

services:
  redis:
    <<: *confined
    image: redis:7.4-alpine
    user: redis
    command: [
      redis-server, --port, "6379", --requirepass, "${REDIS_PASSWORD:-}",
      --protected-mode, "yes", --dir, /data, --appendonly, "yes", --save, "",
      --maxmemory, 256mb, --maxmemory-policy, noeviction,
    ]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, redis-cli, -e, -u, "redis://127.0.0.1:6379", ping]

  scheduler:
    <<: *confined
    build: {context: ., target: heed}
    command: [scheduler, --listen, ":8080", --config, /etc/heed/heed.yaml, --spool, /tmp]
    environment:
      <<: *fleet
      HEED_TOKEN: ${HEED_TOKEN:-} # without one, it refuses to start
    env_file: [{path: scheduler.env, required: false}] # the variables of alerts.webhook
    # The config's folder is mounted, since a mounted file goes stale when an editor replaces it.
    volumes: ["store:/var/lib/heed", "./deploy/compose:/etc/heed:ro", /tmp]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck: *healthcheck
    stop_grace_period: 45s

  worker:
    <<: *worker
    build: {context: ., target: heed}
    command: [worker, --listen, ":8080", --slots, "256", --tabs, "0", --grace, 2m]

  # docker compose --profile browser up
  browser-worker:
    <<: *worker
    profiles: [browser]
    build: {context: ., target: browser}
    command: [worker, --listen, ":8080", --slots, "32", --tabs, "4", --grace, 2m]
    security_opt: ["no-new-privileges:true", "seccomp=deploy/chromium-seccomp.json"]
    shm_size: 512m

  # It keeps the latest traces in memory, and loses them when it restarts.
  jaeger:
    <<: *confined
    image: jaegertracing/jaeger:2.12.0
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0
    ports: ["127.0.0.1:16686:16686"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:13133/status"]

volumes:
  redis:
  store:
