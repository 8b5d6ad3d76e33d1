// Package deploy has only tests. They hold the Dockerfile, docker-compose.yml and the Kubernetes
// manifests to the programs, with no container engine: each container's command runs as a process.
package deploy
