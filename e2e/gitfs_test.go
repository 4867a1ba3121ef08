//go:build all

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// checkout is a git work tree of states whose origin a master serves.
type checkout struct {
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T, origin string) checkout {
	c := checkout{t, t.TempDir()}
	c.git("init", "--initial-branch", "main")
	c.git("remote", "add", "origin", origin)
	return c
}

func (c checkout) git(args ...string) string {
	c.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", c.dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commit takes pairs of a path and its content, which is empty to delete the file.
func (c checkout) commit(files ...string) (id string) {
	c.t.Helper()
	for ; len(files) > 0; files = files[2:] {
		path := filepath.Join(c.dir, files[0])
		harness.Must(c.t, os.MkdirAll(filepath.Dir(path), 0o755))
		if harness.Must(c.t, os.WriteFile(path, []byte(files[1]), 0o644)); files[1] == "" {
			harness.Must(c.t, os.Remove(path))
		}
	}
	c.git("add", "--all")
	c.git("commit", "--allow-empty", "--message", "Change the states")
	return c.git("rev-parse", "HEAD")
}

func (c checkout) push(files ...string) (id string) {
	c.t.Helper()
	id = c.commit(files...)
	c.git("push", "origin", "HEAD")
	return id
}

// saltproof runs the client in the checkout.
func (c checkout) saltproof(service *harness.Service, env map[string]string, args ...string) pipelineBuild {
	build := pipelineBuild{Dir: c.dir, Env: env}
	build.run(c.t, []string{"SALTPROOF_URL=" + service.URL, "SALTPROOF_TOKEN=" + harness.Token}, harness.Binary(c.t), args...)
	return build
}

// gitfsLab serves a repository, with Salt's own 20 s for lists of files. It fetches only when told to.
// It has no gitfs_root: in Salt 3008.5, gitcli applies that twice and finds no file.
func gitfsLab(t *testing.T, remote string) *lab.Lab {
	return lab.New(t, lab.Options{NoGhost: true, Master: map[string]any{
		"fileserver_backend": []string{"gitfs"}, "gitfs_provider": "gitcli", "gitfs_remotes": []string{remote},
		"gitfs_base": "main", "gitfs_update_interval": 86400, "fileserver_list_cache_time": 20,
	}})
}

// release is an SLS that adds its version to a file on each minion. While the minion has the file hold, it then waits.
func release(version string) string {
	return `release:
  cmd.run:
    - name: echo ` + version + ` >> releases; for i in $(seq 3000); do test -e hold || break; sleep 0.1; done
    - cwd: {{ grains.scratch }}
`
}

// releases gives the versions that each minion has run since the last call, as "web1's / web2's".
func releases(t *testing.T, salt *lab.Lab) string {
	var all []string
	for _, id := range salt.Minions {
		path := filepath.Join(salt.Scratch(id), "releases")
		text, _ := os.ReadFile(path)
		harness.Must(t, os.RemoveAll(path))
		all = append(all, strings.Join(strings.Fields(string(text)), " "))
	}
	return strings.Join(all, "/")
}
