//go:build all

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/saltproof/saltproof/e2e/child"
	"github.com/saltproof/saltproof/e2e/harness"
)

// Every path is inside the folder given with -p, so that it runs as any user.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	server {
		listen %s;
		location / {
			proxy_pass %s;
			%s
		}
	}
}`

// startNginx puts a real nginx in front of a URL, with these settings besides its defaults.
func startNginx(t *testing.T, upstream, settings string) (url string) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx" // on Debian, only root has it on PATH
	}
	port, err := child.FreePort()
	harness.Must(t, err)
	dir, address := t.TempDir(), child.Address(port)
	config := filepath.Join(dir, "nginx.conf")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, nginxConfig, address, upstream, settings), 0o600))
	cmd := exec.Command(program, "-p", dir, "-c", config, "-e", "stderr")
	cmd.Stderr = t.Output()
	nginx, err := child.Start(cmd, syscall.SIGKILL)
	harness.Must(t, err)
	t.Cleanup(nginx.Stop)
	harness.Eventually(t, "nginx listens", func() bool {
		if !nginx.Running() {
			t.Fatalf("nginx ended: %v", nginx.Wait())
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}

func TestNginxInFrontOfSaltAPI(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	const request = `{"target": "web1", "sls": "counted", "pillar": {"tag": "nginx"}}`
	manual, err := os.ReadFile("../docs/master.md")
	harness.Must(t, err)
	documented := fencedBlocks(string(manual), "nginx")[0]

	t.Run("its defaults are named as the cause", func(t *testing.T) {
		service := harness.Serve(t, harness.Options{SaltURL: startNginx(t, l.URL, "")})
		run := service.Submit(request).Run()
		t.Log(run.Reason.Message)
		if run.Reason.Code != "salt_unreachable" || l.Executions("web1", "nginx") != 0 {
			t.Errorf("the run ended as %+v", run)
		}
		for _, setting := range regexp.MustCompile(`proxy_.*;`).FindAllString(documented, -1) {
			if !strings.Contains(run.Reason.Message, setting) {
				t.Errorf("the reason lacks %q", setting)
			}
		}
		doctor := harness.Command(t, "doctor", "--target=web1")
		for name, value := range service.Env {
			doctor.Env = append(doctor.Env, name+"="+value)
		}
		if said, err := doctor.CombinedOutput(); err == nil || !strings.Contains(string(said), "proxy_buffering off") {
			t.Errorf("doctor ended with %v:\n%s", err, said)
		}
	})

	t.Run("the manual's settings work", func(t *testing.T) {
		service := harness.Serve(t, harness.Options{SaltURL: startNginx(t, l.URL, documented)})
		if run := service.Submit(request).Run(); !run.Passed || l.Executions("web1", "nginx") != 1 {
			t.Errorf("the run ended as %+v", run)
		}
	})
}
