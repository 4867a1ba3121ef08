//go:build all

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

type gitfsTest struct {
	*testing.T
	checkout
	service *harness.Service
	salt    *lab.Lab
	origin  string
}

// The subtests take turns with one lab and one repository.
func TestFilesOnGitfs(t *testing.T) {
	t.Parallel()
	origin := filepath.Join(t.TempDir(), "states.git")
	repo := newCheckout(t, origin)
	repo.git("init", "--bare", "--initial-branch", "main", origin)
	repo.push("app.sls", release("v0"), "old.txt", "old")
	salt := gitfsLab(t, "file://"+origin)
	service := harness.Serve(t, harness.Options{Lab: salt})
	for _, sub := range []struct {
		name string
		test func(gitfsTest)
	}{
		{"the client proves a commit", gitfsTest.provedByTheClient},
		{"new files and a new tag", gitfsTest.newFilesAndTag},
		{"a fetch that failed", gitfsTest.failedFetch},
		{"a branch that moves between waves", gitfsTest.movedBranch},
		{"changes that Salt's cache gets wrong", gitfsTest.oddChanges},
		{"an orchestration", gitfsTest.orchestration},
	} {
		t.Run(sub.name, func(t *testing.T) { sub.test(gitfsTest{t, checkout{t, repo.dir}, service, salt, origin}) })
	}
}

func (g gitfsTest) client() harness.Client { return g.service.For(g.T) }

func deploying(version, more string) string {
	return fmt.Sprintf(`{target: "web*", sls: app, expect: {files: {app.sls: %q}}%s}`, sha256Of(release(version)), more)
}

func (g gitfsTest) want(run harness.Run, code, words, released string) {
	g.Helper()
	if got := releases(g.T, g.salt); run.Passed != (code == "") || run.Reason.Code != code || !strings.Contains(run.Reason.Message, words) || got != released {
		g.Errorf("got %s %+v, and the minions ran %q; want %q with %q, and %q", run.Status, run.Reason, got, code, words, released)
	}
}

func (g gitfsTest) update() {
	if run := g.client().Submit(`{kind: runner, function: fileserver.update}`).Run(); !run.Passed {
		g.Fatal(run.Reason)
	}
}

func (g gitfsTest) provedByTheClient() {
	before := g.git("rev-parse", "HEAD")
	harness.Must(g.T, os.Symlink("app.sls", filepath.Join(g.dir, "link.sls")))
	commit := g.push("app.sls", release("v1"), "old.txt", "", "odd/a b#1%20é.txt", "odd", "README.md", "left out")
	run := func(more ...string) pipelineBuild {
		return g.saltproof(g.service, nil, append([]string{"run", "--target", "web*", "--sls", "app", "--source-commit", commit,
			"--expect-files-since", before}, more...)...)
	}
	stale := run()
	if want := "app.sls differs; odd/a b#1%20é.txt is missing; old.txt is still there"; stale.code != 1 || !strings.Contains(strings.Join(strings.Fields(stale.log), " "), want) {
		g.Errorf("before the master has fetched: exit %d\n%s", stale.code, stale.log)
	}
	if fresh := run("--refresh"); fresh.code != 0 || releases(g.T, g.salt) != "v1/v1" {
		g.Errorf("with refresh: exit %d\n%s", fresh.code, fresh.log)
	}
}

// The run before has just had the master list its files. Without expect.files, the minions take turns:
// gitfs can fail one of two that ask at once for a file that it has not served before.
func (g gitfsTest) newFilesAndTag() {
	g.push("added.sls", release("added"))
	g.want(g.client().Submit(`{target: "web*", sls: added, refresh: true, batch: 1}`).Run(), "", "", "added/added")

	g.push("second.sls", release("second"))
	g.update()
	request := fmt.Sprintf(`{target: "web*", sls: second, expect: {files: {second.sls: %q}}}`, sha256Of(release("second")))
	g.want(g.client().Submit(request).Run(), "", "", "second/second")

	g.push("app.sls", release("tagged"))
	g.git("tag", "deploy-1")
	g.push("app.sls", release("later"))
	g.update()
	id := g.client().SubmitAsync(`{target: "web*", sls: app, saltenv: deploy-1, refresh: true, batch: 1}`)
	harness.Eventually(g.T, "the master has been asked for the tag", func() bool {
		_, err := os.Stat(filepath.Join(g.salt.Dir, lab.Master, "var/cache/salt/master/file_lists/gitfs/deploy-1.p"))
		return err == nil
	})
	g.git("push", "origin", "deploy-1")
	g.want(g.client().Wait(id), "", "", "tagged/tagged")
}

func (g gitfsTest) failedFetch() {
	g.push("app.sls", release("unfetched"))
	harness.Must(g.T, os.Rename(g.origin, g.origin+".away"))
	g.want(g.client().Submit(deploying("unfetched", ", refresh: true")).Run(), "stale_files", "app.sls differs", "/")
	harness.Must(g.T, os.Rename(g.origin+".away", g.origin))
	g.want(g.client().Submit(deploying("unfetched", ", refresh: true")).Run(), "", "", "unfetched/unfetched")
}

func (g gitfsTest) movedBranch() {
	g.push("app.sls", release("first"))
	hold := filepath.Join(g.salt.Scratch("web1"), "hold")
	harness.Must(g.T, os.WriteFile(hold, nil, 0o644))
	id := g.client().SubmitAsync(deploying("first", ", refresh: true, batch: 1"))
	harness.Eventually(g.T, "web1 is running the work", func() bool {
		_, err := os.Stat(filepath.Join(g.salt.Scratch("web1"), "releases"))
		return err == nil
	})
	g.push("app.sls", release("moved"))
	g.update()
	harness.Must(g.T, os.Remove(hold))
	run := g.client().Wait(id)
	g.want(run, "stale_files", "changed during wave 1", "first/")

	// Nothing proves which of the two web1 ran, so a retry does not count it as passed.
	g.push("app.sls", release("first"))
	g.want(g.client().Submit(deploying("first", ", refresh: true, batch: 1, retry_of: "+id)).Run(), "", "", "first/first")
}

func (g gitfsTest) oddChanges() {
	deploy := func(source string, changes ...string) pipelineBuild {
		before := g.git("rev-parse", "HEAD")
		state := "copy:\n  file.managed:\n    - name: {{ grains.scratch }}/copy\n    - source: 'salt://" + source + "'\n"
		g.push(append(changes, "copy.sls", state)...)
		g.update()
		return g.saltproof(g.service, nil, "run", "--target", "web1", "--sls", "copy", "--expect-files-since", before)
	}
	wantCopy := func(build pipelineBuild, want string) {
		g.Helper()
		if got, _ := os.ReadFile(filepath.Join(g.salt.Scratch("web1"), "copy")); build.code != 0 || string(got) != want {
			g.Errorf("the minion has %q, want %q; exit %d\n%s", got, want, build.code, build.log)
		}
	}
	g.push("conf/a.txt", "in a folder")
	g.git("rm", "-r", "conf")
	wantCopy(deploy("conf", "conf", "now a file", "latin1.txt", "M\xfcller"), "now a file")

	// A question about a path below a file must leave that file as it is. web2 has no copy of its own yet.
	for range 2 {
		g.want(g.client().Submit(`{target: web2, sls: copy, expect: {files: {conf/x: null, copy.sls/x/y: null}}}`).Run(), "", "", "/")
	}

	// gitfs keeps the old hash of a name with brackets, so minions keep their old copy.
	wantCopy(deploy("pages/[id].js", "pages/[id].js", "one"), "one")
	if build := deploy("pages/[id].js", "pages/[id].js", "two"); !strings.Contains(build.log, "[id].js differs") {
		wantCopy(build, "two")
	}
}

func (g gitfsTest) orchestration() {
	steps := "deploy:\n  salt.state:\n    - tgt: web*\n    - sls: app\n"
	g.push("orch.sls", steps, "app.sls", release("orchestrated"))
	request := fmt.Sprintf(`kind: orchestration, sls: orch, expect: {files: {orch.sls: %q, app.sls: %q}}`, sha256Of(steps), sha256Of(release("orchestrated")))
	g.want(g.client().Submit("{"+request+"}").Run(), "stale_files", "orch.sls is missing", "/")
	run := g.client().Submit("{" + request + ", refresh: true}").Run()
	if g.want(run, "", "", "orchestrated/orchestrated"); run.Summary.Passed != 2 {
		g.Errorf("the run shows %+v", run.Minions)
	}
}
