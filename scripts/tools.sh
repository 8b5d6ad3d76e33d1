# shellcheck shell=bash
# Sourced by scripts/test and .ci/run. Puts the programs that the tests need on
# PATH, installing those that are missing. What is on PATH already is used first.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/heed-test
PATH=$PATH:/usr/sbin:$cache/bin

# program:Debian package:Homebrew formula:the service that the package brings
system_tools="
redis-server:redis-server:redis:redis-server
nginx:nginx-light:nginx:nginx
tinyproxy:tinyproxy-bin:tinyproxy:
microsocks:microsocks:microsocks:
chromium:chromium::
promtool:prometheus:prometheus:prometheus"

# program:conda-forge package
conda_tools="
weed:seaweedfs
kube-apiserver:kubernetes-server
kubectl:kubernetes-client
etcd:etcd
docker-compose:docker-compose
duckdb:duckdb-cli
scrapy:scrapy"

has() { command -v "$1" >/dev/null; }

say() { echo "scripts/test: $*" >&2; }

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# The tests start their own servers, so Debian's neither start now nor at boot.
# It runs in a subshell, whose trap undoes the policy however it ends.
apt_install() (
	package=$1 service=$2 policy=/usr/sbin/policy-rc.d
	if [ ! -e "$policy" ]; then
		trap 'as_root rm -f "$policy"' EXIT
		printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null || exit
		as_root chmod +x "$policy" || exit
	fi
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$package" >&2 || exit
	if [ -n "$service" ] && has systemctl; then
		as_root systemctl --quiet disable "$service" || say "could not disable the service $service"
	fi
)

install_system_tools() {
	local tool program package formula service updated=false
	for tool in $system_tools; do
		IFS=: read -r program package formula service <<<"$tool"
		if has "$program"; then
			continue
		elif has apt-get && { [ "$(id -u)" = 0 ] || has sudo; }; then
			say "installing $package"
			$updated || as_root apt-get update -qq || say "could not update the list of packages"
			updated=true
			apt_install "$package" "$service" || say "could not install $package"
		elif has brew && [ -n "$formula" ]; then
			say "installing $formula"
			brew install --quiet "$formula" || say "could not install $formula"
		fi
	done
}

# Each package gets a folder of its own, so one that is not built for this
# platform costs no other.
install_conda_tools() {
	local tool program package
	for tool in $conda_tools; do
		program=${tool%:*} package=${tool#*:}
		has "$program" || PATH=$PATH:$cache/conda/$package/bin
		if ! has "$program" && has micromamba; then
			say "installing $package into $cache"
			rm -rf "$cache/conda/$package" # what an interrupted install left
			micromamba create -y -q -p "$cache/conda/$package" -c conda-forge "$package" >&2 || say "could not install $package"
		fi
	done
}

# Builds run in the background, beside the downloads, and end with the script.
builds=
start_build() {
	say "building $1 into $cache/bin, which takes minutes the first time"
	shift
	GOBIN=$cache/bin go "$@" >&2 &
	builds="$builds $!"
	trap 'kill $builds 2>/dev/null || true' EXIT
}

# Call it before any test: some time things, and a build would starve them.
finish_builds() {
	local build failed=0
	for build in $builds; do
		wait "$build" || failed=1
	done
	builds=
	return $failed
}

# No package has a Jaeger new enough for OTLP.
start_jaeger_build() {
	has jaeger || start_build Jaeger -C tools/jaeger install tool
}

install_tools() {
	install_system_tools
	install_conda_tools
	export PATH
}

# Fails under CI=true if a program is missing.
check_tools() {
	local tool missing=
	for tool in $system_tools $conda_tools jaeger; do
		has "${tool%%:*}" || missing="$missing ${tool%%:*}"
	done
	[ -n "$missing" ] || return 0
	has jaeger || say "scripts/test --jaeger builds Jaeger"
	[ "$missing" = " jaeger" ] || has micromamba || say "some programs come from conda-forge, and need micromamba on PATH"
	if [ "${CI:-}" = true ]; then
		say "CI needs:$missing"
		return 1
	fi
	say "skipping the tests that need:$missing"
}
