# shellcheck shell=bash
# What the stages of scripts/containers share: checks, the images, and the site that is fetched.

# The site's network has no way out. Only this range is opened in the address guard.
site_subnet=10.213.0.0/24
passed=0
cleanups=
build_flags=()

fail() {
	echo "FAIL $*" >&2
	exit 1
}

# at_exit COMMAND runs it when the script ends, before those that were given earlier.
at_exit() {
	cleanups="$1; $cleanups"
	trap 'set +e; eval "$cleanups"' EXIT
}

# check CLAIM COMMAND... ends the trial unless the command succeeds.
check() {
	local claim=$1
	shift
	"$@" || fail "$claim"
	passed=$((passed + 1))
	echo "ok   ${SECONDS}s: $claim"
}

# eventually COMMAND... gives a command three minutes to succeed.
eventually() {
	local deadline=$((SECONDS + 180))
	until "$@" >/dev/null 2>&1; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 1
	done
}

# prints TEXT COMMAND... succeeds if the command prints that text and no other.
prints() {
	local want=$1 got
	shift
	got=$("$@")
	[ "$got" = "$want" ] || {
		echo "want $want, got $got" >&2
		return 1
	}
}

build_images() {
	local target
	for target in heed browser; do
		check "the Dockerfile builds the target $target" \
			"$engine" build "${build_flags[@]}" --build-arg VERSION=v0.0.0-trial --target $target --tag heed-trial-$target .
	done
	check "the image holds the version that it was built with" image_is_stamped
}

image_is_stamped() { "$engine" run --rm --network none heed-trial-heed heed version | grep 0.0.0-trial >/dev/null; }

# heed is the image's own program, run on this machine as the README has it.
heed() {
	if [ ! -x "$work/heed" ]; then
		local container
		container=$("$engine" create heed-trial-heed)
		"$engine" cp "$container:/usr/local/bin/heed" "$work/heed"
		"$engine" rm "$container" >/dev/null
	fi
	(cd "$work" && HEED_STATE_DIR=$work/state timeout 10m ./heed "$@")
}

# make_site writes what nginx serves, and a fleet's config that may fetch it.
make_site() {
	mkdir -p "$work/site" "$work/config"
	truncate --size 160M "$work/site/large"
	seq 2000 >"$work/site/slow"
	cat >"$work/config/heed.yaml" <<-END
		allow_networks: [$site_subnet]
		defaults: {rate: 10/s, max_rate: 10/s, concurrency: 4, max_body: 200MiB}
		sources:
		  scripted:
		    hosts: ["site:8001"]
		    browser: {enabled: true, wait_for: .price}
		    extract: {price: {css: .price}}
	END
	chmod -R a+rX "$work/site" "$work/config"
}

# start_job NAME URL... runs a job in the background, and finish_job waits for it to complete them all.
start_job() {
	job=$1
	shift
	job_size=$#
	printf '%s\n' "$@" >"$work/$job.txt"
	heed run "$job.txt" --server "$server" --job "$job" --out "$job" >"$work/$job.log" 2>&1 &
	job_pid=$!
}

finish_job() {
	wait "$job_pid" || {
		cat "$work/$job.log" >&2
		return 1
	}
	prints "$job_size" jq --slurp 'map(select(.outcome == "completed")) | length' "$work/$job/results.jsonl"
}

run_job() { start_job "$@" && finish_job; }

# requests PREFIX prints the time, client and path of each request that the site has answered there.
requests() { "$engine" logs "$site" 2>/dev/null | awk -v prefix="$1" 'index($3, prefix) == 1'; }

count_requests() { requests "$1" | wc -l; }

has_requests() { [ "$(count_requests "$1")" -ge "$2" ]; }

# The gate lets a late request catch up by one gap, and a busy machine may log one late.
kept_the_rate() {
	requests "$1" | sort -n | awk '
		{ at[NR] = $1; gaps = gaps sprintf(" %d", NR > 1 ? 1000 * ($1 - at[NR - 1]) : 0) }
		NR > 12 && $1 - at[NR - 12] < 1 { over = 1 }
		END { if (over) print "milliseconds between requests:" gaps; exit over || NR == 0 }'
}

# traced_by JAEGER JOB succeeds once a trace of the job has spans from two processes: a scheduler and a worker.
traced_by() {
	local trace
	trace=$(jq --raw-output --slurp '.[0].trace_id' "$work/$2/results.jsonl")
	curl --fail --silent "$1/api/traces/$trace" | jq --exit-status '.data[0].processes | length >= 2'
}

# are_confined asks the kernel about each process whose id it reads.
are_confined() {
	local pid confined=false
	while read -r pid; do
		prints 3 grep --count --extended-regexp '^(Uid:\s+[1-9]|CapBnd:\s+0+$|NoNewPrivs:\s+1)' "/proc/$pid/status" || return
		confined=true
	done
	$confined
}

# A sandboxed process has a PID namespace of its own inside the container's, and so two PIDs.
has_sandbox() {
	"$engine" exec "$1" sh -c 'grep --silent --no-messages --extended-regexp "^NSpid:\s+[0-9]+\s+[0-9]+" /proc/[0-9]*/status'
}
