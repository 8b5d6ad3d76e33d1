# shellcheck shell=bash
# Lets scripts/containers run where no image can be pulled. Each base image gets a stand-in of the
# same name, with the same programs, user and folders, from Debian's packages and the tests' tools.
# podman keeps all that it has in $podman_home, and reads none of this machine's settings.

podman_home=$cache/containers
roots=$podman_home/stand-ins

# prepare_stand_ins does all that needs the network.
prepare_stand_ins() {
	[ "$(id -u)" = 0 ] || fail "--stand-ins needs root"
	system_tools="$system_tools
podman:podman::
runc:runc::
/usr/lib/podman/netavark:netavark::
/usr/lib/podman/aardvark-dns:aardvark-dns::
catatonit:catatonit::
iptables:iptables::
ip:iproute2::
debootstrap:debootstrap::
busybox:busybox-static::
jq:jq::"
	start_jaeger_build
	install_tools
	finish_builds
	go mod download
	[ -d "$roots/debian" ] || bootstrap_debian
}

# The packages that the Dockerfile asks for are left in apt's cache, so it installs them with no network.
bootstrap_debian() {
	local root=$roots/debian.new packages
	packages=$(sed -n 's/.*apt-get install -y --no-install-recommends \(.*\) \\$/\1/p' Dockerfile)
	rm -rf "$root" && mkdir -p "$root"
	unshare --mount debootstrap --variant=minbase trixie "$root"
	cp /etc/hosts "$root/etc/hosts"
	# shellcheck disable=SC2086
	chroot "$root" apt-get install --yes --quiet --download-only --no-install-recommends $packages
	echo 'Acquire::Retries "0";' >"$root/etc/apt/apt.conf.d/offline"
	mv "$root" "$roots/debian"
}

# start_podman runs inside the trial's own namespaces.
start_podman() {
	ip link set lo up
	# Whatever podman and its tools write here, they write for this trial alone.
	mount -t tmpfs none /run
	mount -t tmpfs none /dev/shm
	mkdir -p "$podman_home"/{tmp,docker}
	echo {} >"$podman_home/docker/config.json"
	cat >"$podman_home/containers.conf" <<-END
		[containers]
		default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=4096:4096"]
		log_driver = "k8s-file"
		[network]
		network_backend = "netavark"
		network_config_dir = "$podman_home/networks"
		[engine]
		runtime = "runc"
		cgroup_manager = "cgroupfs"
		events_logger = "file"
	END
	printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "/run/storage"\n' "$podman_home/storage" >"$podman_home/storage.conf"
	echo 'unqualified-search-registries = ["docker.io"]' >"$podman_home/registries.conf"
	export CONTAINERS_CONF=$podman_home/containers.conf CONTAINERS_STORAGE_CONF=$podman_home/storage.conf
	export CONTAINERS_REGISTRIES_CONF=$podman_home/registries.conf TMPDIR=$podman_home/tmp
	export DOCKER_HOST=unix:///run/podman.sock DOCKER_CONFIG=$podman_home/docker

	export TRIAL_OPEN_FILES
	TRIAL_OPEN_FILES=$(ulimit -Hn)

	import_stand_ins
	build_flags=(--pull=never --network=none --format=docker --volume "$(go env GOMODCACHE):/go/pkg/mod:ro")
	compose_program=(docker-compose)
	compose_files+=(--file deploy/trial/podman.yaml)
	podman system service --time=0 "$DOCKER_HOST" 2>"$podman_home/service.log" &
	serve_with_chromiums_profile
	run_health_checks &
	eventually test -S /run/podman.sock
}

# deploy/trial/podman.yaml says why.
serve_with_chromiums_profile() {
	browser_host=unix:///run/podman-browser.sock
	sed "/^\[containers\]/a seccomp_profile = \"$PWD/deploy/chromium-seccomp.json\"" "$CONTAINERS_CONF" >"$podman_home/browser.conf"
	CONTAINERS_CONF=$podman_home/browser.conf podman system service --time=0 "$browser_host" 2>>"$podman_home/service.log" &
	eventually test -S /run/podman-browser.sock
}

# podman leaves the timing of health checks to systemd, which these namespaces lack.
run_health_checks() {
	while sleep 2; do
		podman ps --quiet --filter health=starting --filter health=unhealthy |
			xargs --no-run-if-empty --max-args=1 podman healthcheck run >/dev/null 2>&1 || true
	done
}

import_stand_ins() {
	stand_in docker.io/library/debian:13-slim fill_debian
	stand_in docker.io/library/golang:1.26 fill_golang 'ENV HOME=/root' 'ENV GOPATH=/go' 'ENV GOPROXY=off' 'ENV GOTOOLCHAIN=local'
	stand_in gcr.io/distroless/static-debian13:nonroot fill_distroless 'USER 65532' 'WORKDIR /home/nonroot'
	stand_in docker.io/library/redis:7.4-alpine fill_redis 'VOLUME /data' 'WORKDIR /data'
	stand_in docker.io/library/nginx:1.28-alpine fill_nginx
	stand_in docker.io/jaegertracing/jaeger:2.12.0 fill_jaeger 'USER 10001' 'ENTRYPOINT ["jaeger"]'
	stand_in docker.io/chrislusf/seaweedfs:latest fill_seaweedfs 'ENTRYPOINT ["weed"]'
}

# stand_in IMAGE FILL [INSTRUCTION...] imports the folder that FILL makes.
stand_in() {
	local image=$1 fill=$2 root=$roots/root
	shift 2
	podman image exists "$image" && return
	echo "making a stand-in for $image"
	rm -rf "$root" && mkdir -p "$root"/{etc,bin,tmp} && chmod 1777 "$root/tmp"
	(cd "$root" && "$fill")
	tar --create --directory "$root" . |
		podman import --quiet --change 'ENV PATH=/usr/local/go/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' "${@/#/--change=}" - "$image" >/dev/null
	rm -rf "$root"
}

# add_programs NAME... copies this machine's programs, and the libraries that they load.
add_programs() {
	local name path
	for name in "$@"; do
		path=$(command -v "$name")
		cp --dereference "$path" "bin/$name"
		{ ldd "$path" 2>/dev/null || true; } | awk '$2 == "=>" { print $3 } $1 ~ /^\// { print $1 }' |
			xargs --no-run-if-empty cp --dereference --parents --target-directory .
	done
}

add_shell() {
	add_programs busybox
	for name in sh mkdir wget; do ln -s busybox "bin/$name"; done
}

# add_user NAME ID FOLDER
add_user() {
	printf 'root:x:0:0::/root:/bin/sh\n%s:x:%d:%d::%s:/sbin/nologin\n' "$1" "$2" "$2" "$3" >etc/passwd
	printf 'root:x:0:\n%s:x:%d:\n' "$1" "$2" >etc/group
	install --directory --owner "$2" --group "$2" ".$3"
}

fill_debian() { rmdir bin && cp --archive --link "$roots/debian/." .; }

fill_golang() {
	add_shell
	mkdir -p usr/local && cp --archive --dereference "$(go env GOROOT)" usr/local/go
}

fill_distroless() {
	add_user nonroot 65532 /home/nonroot
	cp --parents /etc/ssl/certs/ca-certificates.crt .
}

fill_redis() {
	add_user redis 999 /data
	add_programs redis-server redis-cli
}

fill_nginx() {
	add_user nobody 65534 /var/lib/nginx
	echo 'nogroup:x:65533:' >>etc/group
	add_programs nginx
}

fill_jaeger() {
	add_shell
	add_programs jaeger
}

# weed needs the loader, which ldd does not list for a program that loads no library.
fill_seaweedfs() { add_programs weed env; }
