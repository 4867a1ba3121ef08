//go:build all

package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/gitea"
	"github.com/saltproof/saltproof/e2e/harness"
)

// forgeLab is a repository on a real Gitea, which a real master serves.
type forgeLab struct {
	pipelines
	url  string
	repo *gitea.Repo
}

// forgeEvent starts a job: a push to a pull request or, without a number, to main.
type forgeEvent struct {
	number int
	branch string
	// before is where the branch left main, or main before the push.
	before, commit string
}

// The CI systems take turns with one lab and one repository.
func TestPullRequests(t *testing.T) {
	t.Parallel()
	server := gitea.Start(t)
	owner := server.NewUser(t, "shop")
	f := forgeLab{url: server.URL, repo: owner.NewRepo("states")}
	f.forgeToken = owner.NewToken("write:issue", "write:repository", "read:user")
	f.repo.Commit(map[string]string{"unchanged.sls": ""})
	f.repo.Git("push", "origin", "main")
	f.service = harness.Serve(t, harness.Options{Lab: gitfsLab(t, f.repo.CloneURL)})
	f.repo.Commit(map[string]string{
		"deploy.yaml":                          f.template(t, "deploy.yaml"),
		".gitlab-ci.yml":                       f.template(t, "gitlab/example.gitlab-ci.yml"),
		"saltproof.gitlab-ci.yml":              f.template(t, "gitlab/saltproof.gitlab-ci.yml"),
		".github/workflows/salt.yml":           f.template(t, "github/example.yml"),
		".github/actions/saltproof/action.yml": f.template(t, "github/action.yml"),
	})

	t.Run("client", func(t *testing.T) { f.planAndDeploy(t, true, f.runClient) })
	t.Run("action", func(t *testing.T) { f.planAndDeploy(t, true, f.runAction) })
	t.Run("GitLab", func(t *testing.T) { f.planAndDeploy(t, false, f.runGitLab) })
	for name, jenkinsfile := range f.jenkinsfiles(t) {
		t.Run(name, func(t *testing.T) {
			f.planAndDeploy(t, false, func(t *testing.T, e forgeEvent) *pipelineBuild { return f.runJenkins(t, e, jenkinsfile) })
		})
	}
	t.Run("the action does not guess the mode of another branch", func(t *testing.T) {
		f.repo.Git("checkout", "-b", "other")
		head := f.repo.Commit(map[string]string{".github/workflows/salt.yml": strings.Replace(f.template(t, "github/example.yml"), "[main]", "[other]", 1)})
		f.repo.Git("push", "origin", "other")
		if b := f.runAction(t, forgeEvent{branch: "other", before: head, commit: head}); b.code == 0 || !strings.Contains(b.log, "Set mode to dry-run or apply") {
			t.Errorf("exit code %d\n%s", b.code, b.log)
		}
	})
}

// planAndDeploy takes a pull request from a green plan through a red one to its merge, while main moves on.
func (f forgeLab) planAndDeploy(t *testing.T, setsStatus bool, runJob func(*testing.T, forgeEvent) *pipelineBuild) {
	e := forgeEvent{branch: t.Name(), before: f.repo.Git("rev-parse", "HEAD")}
	main := f.repo.Commit(map[string]string{"moved_on.sls": "# " + e.branch})
	f.repo.Git("push", "origin", "main")
	f.repo.Git("checkout", "-b", e.branch, e.before)
	defer f.repo.Git("checkout", "main")

	var state string
	push := func(id, function string) {
		state = fmt.Sprintf("%s of %s: test.%s\n", id, e.branch, function)
		e.commit = f.repo.Commit(map[string]string{"pipeline.sls": state})
		f.repo.Git("push", "origin", e.branch)
	}
	run := func(e forgeEvent, wantCode int, wantStatus string) {
		t.Helper()
		b := runJob(t, e)
		if b.code != wantCode || strings.Contains(b.log, f.forgeToken) || strings.Contains(b.log, harness.Token) {
			t.Fatalf("exit code %d, want %d\n%s", b.code, wantCode, b.log)
		}
		f.checkNewestRequest(t, e, state)
		var statuses []string
		for _, s := range f.repo.Statuses(e.commit) {
			statuses = append(statuses, fmt.Sprint(s.Context, ": ", s.State))
		}
		name := "saltproof/deploy-web" + map[bool]string{true: " (dry run)"}[e.number != 0]
		if got := strings.Join(statuses, ", "); setsStatus && got != name+": pending, "+name+": "+wantStatus {
			t.Errorf("statuses %q, want %s\n%s", got, wantStatus, b.log)
		}
	}
	comment := func(want string) int64 {
		t.Helper()
		comments := f.repo.Comments(e.number)
		if len(comments) != 1 {
			t.Fatalf("%d comments", len(comments))
		}
		if body := comments[0].Body; !strings.Contains(body, want) || !strings.Contains(body, "For commit "+e.commit) {
			t.Errorf("the comment lacks %q or %s:\n%s", want, e.commit, body)
		}
		return comments[0].ID
	}

	push("first try", "succeed_with_changes")
	e.number = f.repo.PullRequest(e.branch)
	run(e, 0, "success")
	first := comment("first try")

	push("second try", "fail_without_changes")
	run(e, 1, "failure")
	if comment("second try") != first {
		t.Error("the second push got a new comment")
	}

	push("third try", "succeed_with_changes")
	merged := f.repo.Merge(e.number)
	f.repo.Git("fetch", "origin", "main:main")
	run(forgeEvent{branch: "main", before: main, commit: merged}, 0, "success")
}

// checkNewestRequest wants a commit in the pillar, the changed file proved and, for a pull request, a dry run of its branch.
func (f forgeLab) checkNewestRequest(t *testing.T, e forgeEvent, state string) {
	t.Helper()
	var list struct {
		Runs []struct {
			Request struct {
				Test    bool
				Saltenv string
				Pillar  struct{ Version string }
				Expect  struct{ Files map[string]string }
			}
		}
	}
	f.service.For(t).Get("/v1/runs?limit=1").Decode(&list)
	got, isPull := list.Runs[0].Request, e.number != 0
	if got.Test != isPull || (got.Saltenv == e.branch) != isPull || len(got.Pillar.Version) != len(e.commit) ||
		len(got.Expect.Files) != 1 || got.Expect.Files["pipeline.sls"] != sha256Of(state) {
		t.Errorf("for %+v the request is %+v", e, got)
	}
}

// workspace clones a branch, and runs shell commands in the clone.
func (f forgeLab) workspace(t *testing.T, cloneFlags, then string) *pipelineBuild {
	b := &pipelineBuild{Dir: t.TempDir()}
	if b.run(t, nil, "sh", "-ec", fmt.Sprintf("git clone %s %s .; %s", cloneFlags, f.repo.CloneURL, then)); b.code != 0 {
		t.Fatal(b.log)
	}
	return b
}

// eventFile has the parts of GitHub's and Gitea's payloads that are read.
func (e forgeEvent) eventFile() string {
	type object = map[string]any
	event := object{"repository": object{"default_branch": "main"}, "ref": "refs/heads/" + e.branch, "before": e.before, "after": e.commit}
	if e.number != 0 {
		event = object{"number": e.number, "pull_request": object{
			"number": e.number, "head": object{"ref": e.branch, "sha": e.commit}, "base": object{"ref": "main", "sha": e.before},
		}}
	}
	data, _ := json.Marshal(event)
	return string(data)
}
