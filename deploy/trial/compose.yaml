# What scripts/containers lays over docker-compose.yml: a site, a config that may fetch it, and a memory limit.
name: heed-trial

services:
  scheduler:
    image: heed-trial-heed
    volumes: ["${TRIAL}/config:/etc/heed:ro"]

  worker:
    image: heed-trial-heed
    networks: [default, site]
    mem_limit: 128m
    memswap_limit: 128m

  browser-worker:
    image: heed-trial-browser
    networks: [default, site]

  site:
    image: nginx:1.28-alpine
    entrypoint: [nginx, -e, stderr, -c, /etc/trial/nginx.conf]
    volumes: ["./deploy/trial:/etc/trial:ro", "${TRIAL}/site:/site:ro"]
    networks: [site]

networks:
  site:
    internal: true
    ipam:
      config: [{subnet: "${TRIAL_SUBNET}"}]
