//go:build all

// These tests need git, which "make test" does not.

package request

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

type checkout struct {
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	c.git("init")
	return c
}

func (c checkout) git(args ...string) {
	c.t.Helper()
	if out, err := exec.Command("git", append([]string{"-C", c.dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput(); err != nil {
		c.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

// write takes pairs of a path and its content.
func (c checkout) write(files ...string) {
	for ; len(files) > 0; files = files[2:] {
		path := filepath.Join(c.dir, files[0])
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(files[1]), 0o600) != nil {
			c.t.Fatalf("cannot write %s", path)
		}
	}
}

func (c checkout) commit(files ...string) {
	c.write(files...)
	c.git("add", "--all")
	c.git("commit", "--message", "Change the states")
}

func TestTheExpectedFilesAreThoseOfTheCommit(t *testing.T) {
	c := newCheckout(t)
	c.commit("salt/app.sls", "old", "salt/same.sls", "same", "salt/moved.sls", "moved")
	c.git("mv", "salt/moved.sls", "salt/é new.sls")
	c.commit("salt/app.sls", "new\n", "salt/README.md", "text", "salt/.gitlab-ci.yml", "jobs", "pillar/top.sls", "outside")
	c.write("salt/app.sls", "new\r\nand not committed")
	got, err := build(t, nil, nil, "--target=a", "--sls=x", "--expect-files-since=HEAD~", "--states-dir="+filepath.Join(c.dir, "salt"))
	want(t, got, err, fmt.Sprintf(`{"kind":"state","target":"a","target_type":"glob","sls":["x"],"expect":{"files":{"app.sls":"%x","moved.sls":null,"é new.sls":"%x"}}}`,
		sha256.Sum256([]byte("new\n")), sha256.Sum256([]byte("moved"))))
}

func TestWhatCannotBeProvedIsSaid(t *testing.T) {
	c := newCheckout(t)
	for i := range 60 {
		c.write(fmt.Sprintf("a%d.conf", i), "text")
	}
	c.commit("z.sls", "state")
	if files, note, err := filesSince(c.dir, strings.Repeat("0", 40)); err != nil || len(files) != 50 || files["z.sls"] == nil || !strings.Contains(note, "61 files") {
		t.Errorf("for a new branch: %d files, %q, %v", len(files), note, err)
	}
	if files, note, err := filesSince(c.dir, "HEAD"); err != nil || len(files) != 0 || !strings.Contains(note, "none to prove") {
		t.Errorf("with no change: %v, %q, %v", files, note, err)
	}
	for _, bad := range []struct{ dir, revision, says string }{
		{c.dir, "", "CI variable"},
		{c.dir, "HEAD~5", "shallow"},
		{c.dir, "--all", "no commit"},
		{filepath.Join(c.dir, "salt"), "HEAD", "--states-dir"},
	} {
		if _, _, err := filesSince(bad.dir, bad.revision); err == nil || !strings.Contains(err.Error(), bad.says) {
			t.Errorf("%q: got %v, want %q", bad.revision, err, bad.says)
		}
	}
}
