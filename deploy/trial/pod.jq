# Makes the pod $pod from the workload $name, and does for it what a cluster would do and podman does
# not. The input is the list of all objects, and the output is for podman kube play.

def secret($objects; $secret): ($objects[] | select(.kind == "Secret" and .metadata.name == $secret) | .data | map_values(@base64d)) // {};

# The kubelet puts earlier variables in place of $(NAME).
def expand($env): gsub("\\$\\((?<name>\\w+)\\)"; $env[.name]);

def environment($objects):
  reduce (.env // [])[] as $v ([(.envFrom // [])[] | secret($objects; .secretRef.name)] | add // {};
    . as $env
    | .[$v.name] = if $v.value then $v.value | expand($env) else $v.valueFrom.secretKeyRef | secret($objects; .name)[.key] end);

def container($objects; $context):
  environment($objects) as $env
  | .env = ($env | to_entries | map({name: .key, value}))
  | if .args then .args |= map(expand($env)) else . end
  | .securityContext += ($context | {runAsUser, runAsGroup})
  | .volumeMounts = (.volumeMounts // [] | map(.name = "\($pod)-\(.name)"))
  | del(.envFrom, .ports, .startupProbe, .livenessProbe, .readinessProbe, .lifecycle);

. as $objects
| (.[] | select(.metadata.name == $name and .spec.template) | .spec) as $workload
| $workload.template.spec as $spec
| ($spec.volumes // []) as $volumes

# A volume of files becomes a ConfigMap of the pod's own.
| ($volumes | map(select(.secret or .configMap) | . as $v | {
    apiVersion: "v1", kind: "ConfigMap", metadata: {name: "\($pod)-\(.name)"},
    data: (if .secret then secret($objects; .secret.secretName) else $objects[] | select(.kind == "ConfigMap" and .metadata.name == $v.configMap.name) | .data end)
  })) as $files

# Any other becomes a claim that the pod's group can write, as fsGroup would have it.
| (($volumes | map(select(.emptyDir) | .name)) + ($workload.volumeClaimTemplates // [] | map(.metadata.name)) | map({
    apiVersion: "v1", kind: "PersistentVolumeClaim",
    metadata: {name: "\($pod)-\(.)", annotations: {
      "volume.podman.io/uid": "\($spec.securityContext.runAsUser)", "volume.podman.io/gid": "\($spec.securityContext.fsGroup)"
    }}
  })) as $claims

| $files[], $claims[], {
    apiVersion: "v1", kind: "Pod",
    metadata: {name: $pod, annotations: ($spec.securityContext.seccompProfile.localhostProfile
      | if . then {"seccomp.security.alpha.kubernetes.io/pod": "localhost/\(ltrimstr("heed/"))"} else {} end)},
    spec: {
      restartPolicy: "Never",
      containers: ($spec.containers | map(container($objects; $spec.securityContext))),
      volumes: (($files | map(.metadata.name | {name: ., configMap: {name: .}}))
        + ($claims | map(.metadata.name | {name: ., persistentVolumeClaim: {claimName: .}})))
    }
  }
| "---", tojson
