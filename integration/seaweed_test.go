//go:build unix

package integration

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/heed/heed/internal/testkit"
)

// startSeaweed starts a real S3 server that checks its keys, and returns once its bucket takes writes.
func startSeaweed(l *launcher) *minio.Client {
	t, dir := l.t, l.t.TempDir()
	identities := l.write("s3.json", fmt.Sprintf(
		`{"identities": [{"name": "heed", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, accessKey, secretKey))
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.electionTimeout=1s", "-master.volumeSizeLimitMB=16", "-volume.max=32", "-volume.minFreeSpace=1MiB",
		"-filer", "-filer.localSocket=" + filepath.Join(dir, "f"),
		"-s3", "-s3.config=" + identities, "-s3.localSocket=" + filepath.Join(dir, "s"), "-s3.port.iceberg=0",
	}
	var addr string // the last, which is that of S3 itself
	for _, name := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{"port.grpc", "port"} {
			addr = testkit.FreeAddr(t)
			_, port, err := net.SplitHostPort(addr)
			check(t, err)
			args = append(args, "-"+name+"."+flag+"="+port)
			// It also serves gRPC on a socket that no flag moves, and leaves that behind when killed.
			t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + name + "-grpc-" + port + ".sock") })
		}
	}
	cmd := exec.Command(testkit.Need(t, "weed"), args...)
	cmd.Dir, cmd.Env = dir, l.env
	testkit.StartCommand(t, cmd).WaitListening(addr)

	client, err := minio.New(addr, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: "us-east-1"})
	check(t, err)
	eventually := func(what string, try func(context.Context) error) {
		testkit.Eventually(t, what, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			return try(ctx) == nil
		})
	}
	eventually("the bucket", func(ctx context.Context) error {
		if made, err := client.BucketExists(ctx, bucketName); made { // by a try that timed out
			return err
		}
		return client.MakeBucket(ctx, bucketName, minio.MakeBucketOptions{})
	})
	eventually("a first write", func(ctx context.Context) error {
		_, err := client.FPutObject(ctx, bucketName, "first", identities, minio.PutObjectOptions{})
		return err
	})
	return client
}

func TestFleetOnARealS3(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, 80), newFleet(t, steady)
	client := startSeaweed(&f.launcher)
	f.useS3(client.EndpointURL().Host)
	f.start(2).begin("job", s.site, s.list)

	// Nothing but the bucket is left to say which orders were sent.
	s.catch(20, inFlight)
	f.restartAll("job")
	s.release()
	d := f.finish("job")
	if unknown := s.wantSurvived(d); unknown == 0 {
		t.Error("no order has an unknown outcome, though some were in flight")
	}
	s.wantRepeats(2 * inFlight)
	wantNoSecret(t, secretKey, d.dir, f.schedulers[0].Output(), f.workers[0].Output())

	objects := func() (n int) {
		for o := range client.ListObjects(t.Context(), bucketName, minio.ListObjectsOptions{Prefix: "fleet/jobs/job/", Recursive: true}) {
			check(t, o.Err)
			n++
		}
		return n
	}
	stored := objects()
	wantExit(t, f.heed("delete", "job"), 0)
	if left := objects(); stored == 0 || left > 0 {
		t.Errorf("deleting the job left %d of its %d objects", left, stored)
	}

	f.env = append(f.env, "AWS_SECRET_ACCESS_KEY=wrong")
	f.wantRefusal("s3://" + bucketName)
}
