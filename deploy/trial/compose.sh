# shellcheck shell=bash
# The stage of scripts/containers that runs docker-compose.yml.

compose_program=(docker compose)
compose_files=(--file docker-compose.yml --file deploy/trial/compose.yaml)

compose() { TRIAL=$work TRIAL_SUBNET=$site_subnet "${compose_program[@]}" --progress quiet "${compose_files[@]}" "$@"; }

containers_of() { compose --profile browser ps --all --quiet "$@"; }

# inspect FORMAT SERVICE... prints each distinct value among the services' containers.
inspect() {
	local format=$1
	shift
	containers_of "$@" | xargs "$engine" inspect --format "$format" | sort --unique
}

stop_compose() { compose --profile browser down --volumes --timeout 0; }

try_compose() {
	HEED_TOKEN=$(openssl rand -hex 16) REDIS_PASSWORD=$(openssl rand -hex 16)
	export HEED_TOKEN REDIS_PASSWORD
	server=http://localhost:8080
	make_site
	at_exit stop_compose

	check "the fleet comes up healthy, with three workers" compose up --no-build --wait --scale worker=3
	site=$(containers_of site)
	try_readme
	try_confinement
	try_kills
	try_sigterm
	try_memory_limit
	try_browser
	# Last, since it is the one check that a busy machine can fail.
	check "the three workers kept to 10 a second" kept_the_rate /readme/
	stop_compose
}

try_readme() {
	check "heed run fetches a list on it" run_job readme http://site/readme/{1..60}
	check "each page was asked for once" prints 60 count_requests /readme/
	check "all three workers fetched" prints 3 count_clients /readme/
	check "the dashboard takes the token" prints 200 http_status --user ":$HEED_TOKEN" "$server/"
	check "the API refuses a call without it" prints 401 http_status "$server/v1/jobs"
	check "Jaeger has a task's trace, with a worker's spans" eventually traced_by http://localhost:16686 readme
}

count_clients() { requests "$1" | cut -d ' ' -f 2 | sort --unique | wc -l; }

http_status() { curl --silent --output /dev/null --write-out '%{http_code}' "$@"; }

try_confinement() {
	check "every root is read-only" prints true inspect '{{.HostConfig.ReadonlyRootfs}}' redis scheduler worker jaeger
	check "no process is root, has a capability or can gain one" all_confined redis scheduler worker jaeger
	check "a new store belongs to heed's user" prints 65532:65532 in_store stat --format %u:%g /var/lib/heed
}

all_confined() { inspect '{{.State.Pid}}' "$@" | are_confined; }

# The smaller image has no tools to look with.
in_store() { "$engine" run --rm --network none --volume heed-trial_store:/var/lib/heed:ro heed-trial-browser "$@"; }

try_kills() {
	local service
	for service in worker scheduler redis; do
		check "a job outlives kill -9 of $service" outlives_kill $service
		check "few pages were asked for twice" few_repeats "/kill-$service/"
		check "the fleet is healthy again" eventually all_healthy
	done
}

outlives_kill() {
	local victim
	victim=$(containers_of "$1" | head -n 1)
	start_job "kill-$1" "http://site/kill-$1/"{1..100}
	eventually has_requests "/kill-$1/" 20 &&
		"$engine" kill "$victim" >/dev/null &&
		sleep 3 &&
		"$engine" start "$victim" >/dev/null &&
		finish_job
}

# A crash may repeat about a second's work.
few_repeats() { [ "$(count_requests "$1")" -le 115 ]; }

all_healthy() { prints healthy inspect '{{.State.Health.Status}}' redis scheduler worker jaeger; }

try_sigterm() {
	start_job sigterm http://site/slow/1
	check "a slow page is in flight" eventually is_in_flight sigterm
	compose stop worker
	check "on SIGTERM the workers exit 0" prints 0 inspect '{{.State.ExitCode}}' worker
	check "they finished the page first" finish_job
	check "it was asked for once" prints 1 count_requests /slow/
	compose stop scheduler
	check "on SIGTERM the scheduler exits 0" prints 0 inspect '{{.State.ExitCode}}' scheduler
	compose start scheduler worker
	eventually all_healthy
}

is_in_flight() { heed status "$1" --server "$server" --json | jq --exit-status '.in_flight > 0'; }

try_memory_limit() {
	check "the workers have 128 MiB" prints $((128 << 20)) inspect '{{.HostConfig.Memory}}' worker
	check "they fetch bodies of 160 MiB" run_job large http://site/large/{1..2}
	check "none was killed for it" prints "0 false" inspect '{{.RestartCount}} {{.State.OOMKilled}}' worker
}

try_browser() {
	check "the browser's worker comes up healthy" start_browser_worker
	check "it loads a page" run_job scripted http://site:8001/lamp
	check "the page's script ran" prints 42 jq --raw-output .data.price "$work/scripted/records.jsonl"
	check "Chromium has its sandbox" has_sandbox "$(containers_of browser-worker)"
	check "it is as confined as the others" all_confined browser-worker
}

start_browser_worker() (
	[ -z "${browser_host:-}" ] || export DOCKER_HOST=$browser_host
	compose --profile browser up --no-build --no-deps --wait browser-worker
)
