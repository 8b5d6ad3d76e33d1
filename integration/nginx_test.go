//go:build unix

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heed/heed/internal/testkit"
)

// nginxConfig refuses as nginx does unless told otherwise: with a bare 503. Its pages are one file,
// since a return directive would answer before limit_req is asked.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	log_format status '$status';
	access_log access.log status;
	limit_req_zone $binary_remote_addr zone=clients:1m rate=%dr/s;
	server {
		listen %s;
		root .;
		default_type text/html;
		limit_req zone=clients burst=5 nodelay;
		location /page/ { ssi on; try_files /page.html =404; }
	}
}`

func TestThreeWorkersFindTheLimitOfNginx(t *testing.T) {
	t.Parallel()
	const limit, pages = 15, 450
	dir, addr := t.TempDir(), testkit.FreeAddr(t)
	config := filepath.Join(dir, "nginx.conf")
	check(t, os.WriteFile(config, fmt.Appendf(nil, nginxConfig, limit, addr), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "page.html"), []byte(`<h1><!--# echo var="request_uri" --></h1><p>In stock.</p>`), 0o600))
	testkit.Start(t, testkit.Need(t, "nginx"), "-p", dir, "-c", config, "-e", "stderr").WaitListening(addr)

	f := newFleet(t, "defaults: {max_rate: 200/s}").start(3)
	urls := (&testkit.Site{URL: "http://" + addr}).URLs("/page/", pages)
	f.submit("job", urls)
	d := f.finish("job")
	d.wantCompleted(urls)
	if by := d.completedBy(); len(by) != 3 {
		t.Errorf("want work for all three workers, got %v", by)
	}

	log, err := os.ReadFile(filepath.Join(dir, "access.log"))
	check(t, err)
	refused := strings.Count(string(log), "503")
	source := watch(f, "/sources/"+addr, "the source", func(apiSource) bool { return true })
	for _, change := range source.Changes {
		t.Log(change.At, change.Reason)
	}
	learned := source.LearnedLimit
	t.Logf("nginx allows %d/s and refused %d of %d requests; heed learned %.1f/s", limit, refused, strings.Count(string(log), "\n"), learned)
	if refused > pages/20 {
		t.Errorf("%d requests were refused, want at most 5%% of %d", refused, pages)
	}
	// A machine that is too slow to reach the limit has nothing to learn.
	if refused > 0 && (learned == 0 || learned > 1.25*limit) {
		t.Errorf("the learned limit is %.1f/s, and the real one %d/s", learned, limit)
	}
}
