//go:build all

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
)

func TestCurlScript(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("../templates/pipelines/curl/saltproof.sh")
	harness.Must(t, err)
	service := testClient(t, "curl", "sh", script, "request.yaml", "apply")

	t.Run("curl never runs a request for real that it could not make a dry run", func(t *testing.T) {
		const request = "target: web1\nsls: ok\n"
		wide := "\xff\xfe" + strings.Join(strings.Split(request+"#", ""), "\x00") + "\x00"
		for _, text := range []string{request + "test: false", `{"target": "web1", "sls": "ok"}`, wide} {
			job := startJob(t, service.URL, text, "sh", script, "request.yaml", "dry-run")
			if code := job.wait(); code != 2 || !strings.Contains(job.log, "refused") {
				t.Errorf("%q: exit code %d\n%s", text, code, job.log)
			}
		}
	})
}
