package deploy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

// A cluster is a real Kubernetes API server. It has no nodes, and runs no pods.
type cluster struct{ dir, program string }

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: apiserver.crt}}]
users: [{name: test, user: {token: %s}}]
`

func startCluster(t *testing.T) cluster {
	c := cluster{dir: t.TempDir(), program: testkit.Need(t, "kubectl")}
	address, admin := testkit.FreeAddr(t), rand.Text()
	ip, port, _ := net.SplitHostPort(address)
	writeFiles(t, c.dir, map[string]string{
		"tokens.csv": admin + ",admin,admin,system:masters\n",
		"key.pem":    newKey(t),
		"kubeconfig": fmt.Sprintf(kubeconfig, address, admin),
	})
	cmd := exec.Command(testkit.Need(t, "kube-apiserver"), "--etcd-servers="+startEtcd(t),
		"--bind-address="+ip, "--advertise-address="+ip, "--secure-port="+port, "--cert-dir=.",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--token-auth-file=tokens.csv",
		"--service-account-issuer=test", "--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem")
	cmd.Dir, cmd.Env = c.dir, []string{}
	testkit.StartCommand(t, cmd).WaitListening(address)
	testkit.Eventually(t, "the API server to be ready", func() bool { return c.kubectl("get", "--raw=/readyz").Run() == nil })
	return c
}

func startEtcd(t *testing.T) (url string) {
	address, peers := testkit.FreeAddr(t), "http://"+testkit.FreeAddr(t)
	url = "http://" + address
	cmd := exec.Command(testkit.Need(t, "etcd"), "--data-dir="+t.TempDir(), "--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
	cmd.Env = []string{}
	testkit.StartCommand(t, cmd).WaitListening(address)
	return url
}

func newKey(t *testing.T) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}

// kubectl knows of this cluster only, never of the user's own.
func (c cluster) kubectl(args ...string) *exec.Cmd {
	cmd := exec.Command(c.program, args...)
	cmd.Env = []string{"KUBECONFIG=" + filepath.Join(c.dir, "kubeconfig"), "HOME=" + c.dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// dryRun fails on an unknown field, and on a warning such as that of a pod's security level.
func (c cluster) dryRun(args ...string) *exec.Cmd {
	return c.kubectl(append([]string{"apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--output=json"}, args...)...)
}
