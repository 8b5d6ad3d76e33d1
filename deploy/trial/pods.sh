# shellcheck shell=bash
# The stage of scripts/containers that runs the Kubernetes pods, with podman kube play.
#
# podman runs each pod's command, variables, Secrets, volumes, user and limits. It has no Services,
# probes or NetworkPolicies, so names on one network stand in for the first, and curl for the second.

pod_network=heed-trial-pods
pods=()

try_pods() {
	if ! has podman || ! has kubectl; then
		fail "the stage pods needs podman and kubectl; without them, run scripts/containers build compose"
	fi
	[ "$engine" = podman ] || docker save heed-trial-heed heed-trial-browser | podman load --quiet >/dev/null
	local engine=podman
	HEED_TOKEN=$(openssl rand -hex 16)
	export HEED_TOKEN
	make_site
	at_exit stop_pods
	podman network create --internal --subnet $site_subnet $pod_network >/dev/null
	start_site_and_bucket
	check "kustomize builds the browser overlay with Jaeger" render_objects

	local workload
	for workload in redis jaeger scheduler worker browser-worker; do
		check "the pods of $workload start" play $workload
		check "they pass their readiness probe" eventually all_ready $workload
	done
	server=http://$(address_of "$(containers_in scheduler | tail -n 1)"):8080
	check "no process is root, has a capability or can gain one" pods_confined
	check "the second scheduler takes a job, which is stored in S3" run_job pods http://site/pods/{1..20}
	check "each page was asked for once" prints 20 count_requests /pods/
	check "Jaeger has a task's trace, with a worker's spans" eventually traced_by "http://$(address_of "$(containers_in jaeger)"):16686" pods
	check "the browser's pod loads a page" run_job scripted-pod http://site:8001/lamp
	check "Chromium has its sandbox" has_sandbox "$(containers_in browser-worker)"
	podman kill "$(containers_in scheduler | head -n 1)" >/dev/null
	check "the other scheduler takes over" run_job takeover http://site/takeover/{1..5}
	stop_pods
}

start_site_and_bucket() {
	local run=(podman run --detach --label "$pod_network" --network "$pod_network") s3
	site=$("${run[@]}" --network-alias site --volume "$PWD/deploy/trial:/etc/trial:ro" --volume "$work/site:/site:ro" \
		--entrypoint nginx docker.io/library/nginx:1.28-alpine -e stderr -c /etc/trial/nginx.conf)
	s3=$("${run[@]}" --network-alias s3 --env AWS_ACCESS_KEY_ID=trial --env AWS_SECRET_ACCESS_KEY=trial \
		docker.io/chrislusf/seaweedfs:latest server -dir=/tmp -ip=127.0.0.1 -ip.bind=0.0.0.0 -master.telemetry=false -master.volumeSizeLimitMB=16 -volume.max=32 -s3)
	eventually curl --fail --silent --aws-sigv4 aws:amz:us-east-1:s3 --user trial:trial --header 'X-Amz-Content-Sha256: UNSIGNED-PAYLOAD' \
		--request PUT "http://$(address_of "$s3"):8333/bucket" || fail "the S3 server made no bucket"
}

# render_objects writes objects.json: the manifests as a user would build them, and the Secrets.
render_objects() {
	cp -r deploy/k8s "$work/k8s"
	mkdir -p "$work/fleet" "$work/seccomp"
	cp deploy/chromium-seccomp.json "$work/seccomp/chromium.json" # podman 4 takes no folder in a profile's name
	cp "$work/config/heed.yaml" "$work/fleet/"
	cat >"$work/fleet/kustomization.yaml" <<-END
		namespace: heed
		resources: [../k8s/overlays/browser]
		components: [../k8s/components/jaeger]
		images: [{name: heed, newName: heed-trial-heed, newTag: latest}, {name: heed-browser, newName: heed-trial-browser, newTag: latest}]
		configMapGenerator: [{name: heed-config, namespace: heed, behavior: replace, files: [heed.yaml]}]
		generatorOptions: {disableNameSuffixHash: true}
		secretGenerator:
		  - {name: heed-api, literals: [token=$HEED_TOKEN]}
		  - {name: heed-redis, literals: [password=$(openssl rand -hex 16)]}
		  - name: heed-store
		    literals: ["HEED_STORE=s3://bucket/heed?endpoint=http://s3:8333", AWS_ACCESS_KEY_ID=trial, AWS_SECRET_ACCESS_KEY=trial]
	END
	kubectl kustomize "$work/fleet" | KUBECONFIG=/dev/null kubectl label --local --filename - --output json trial=yes | jq --slurp . >"$work/objects.json"
}

# play WORKLOAD starts each of its replicas, under the name that its Service would give it.
play() {
	local replica replicas
	replicas=$(jq --arg name "$1" 'map(select(.metadata.name == $name and .spec.template))[0].spec.replicas // 1' "$work/objects.json")
	for replica in $(seq "$replicas"); do
		pods+=("heed-trial-$1-$replica")
		jq --raw-output --arg name "$1" --arg pod "${pods[-1]}" --from-file deploy/trial/pod.jq "$work/objects.json" >"$work/${pods[-1]}.yaml" &&
			podman kube play --quiet --seccomp-profile-root "$work/seccomp" --network "$pod_network:alias=$1" "$work/${pods[-1]}.yaml" >/dev/null || return
	done
}

containers_in() { podman ps --all --sort names --format '{{.Names}}' --filter "name=^heed-trial-$1-[0-9]+-"; }

address_of() { podman inspect --format "{{(index .NetworkSettings.Networks \"$pod_network\").IPAddress}}" "$1"; }

all_ready() {
	local container spec command target
	spec=$(jq --arg name "$1" 'map(select(.metadata.name == $name and .spec.template))[0].spec.template.spec.containers[0]' "$work/objects.json")
	mapfile -t command < <(jq --raw-output '.readinessProbe.exec.command[]?' <<<"$spec")
	target=$(jq --raw-output '.readinessProbe.httpGet as $get | .ports[] | select(.name == $get.port) | ":\(.containerPort)\($get.path)"' <<<"$spec")
	for container in $(containers_in "$1" | grep . || echo none); do
		if [ -n "$target" ]; then
			curl --fail --silent "http://$(address_of "$container")$target" || return
		else
			podman exec "$container" "${command[@]}" || return
		fi
	done
}

pods_confined() { containers_in '[a-z-]+' | xargs podman inspect --format '{{.State.Pid}}' | are_confined; }

stop_pods() {
	[ ${#pods[@]} = 0 ] || podman pod rm --force --ignore --time 0 "${pods[@]}" >/dev/null
	podman ps --all --quiet --filter "label=$pod_network" | xargs --no-run-if-empty podman rm --force --time 0 >/dev/null
	podman volume ls --quiet | sed -n '/^heed-trial-/p' | xargs --no-run-if-empty podman volume rm >/dev/null
	! podman network exists $pod_network || podman network rm $pod_network >/dev/null
}
