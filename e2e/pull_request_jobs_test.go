//go:build all

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
)

// Each function here runs one job for TestPullRequests, with the checkout and the variables that its CI system gives.

func (f forgeLab) actionsVariables() []string {
	return []string{"GITHUB_ACTIONS=true", "GITEA_ACTIONS=true", "GITHUB_SERVER_URL=" + f.url, "GITHUB_REPOSITORY=" + f.repo.Project}
}

func (f forgeLab) runClient(t *testing.T, e forgeEvent) *pipelineBuild {
	b := f.workspace(t, "--branch "+e.branch, "")
	b.write(t, "event.json", e.eventFile())
	args := []string{"run", "-f", "deploy.yaml", "--pillar", "version=" + e.commit, "--comment", "--commit-status", "--refresh", "--expect-files-since", e.before}
	if e.number != 0 {
		args = append(args, "--test", "--saltenv", e.branch)
	}
	b.run(t, append(f.actionsVariables(), "GITHUB_EVENT_PATH=event.json", "GITHUB_SHA="+e.commit,
		"SALTPROOF_URL="+f.service.URL, "SALTPROOF_TOKEN="+harness.Token, "SALTPROOF_FORGE_TOKEN="+f.forgeToken), harness.Binary(t), args...)
	return b
}

// runAction needs no network and no Docker: act runs the steps on the host, and copies the folder in place of actions/checkout.
func (f forgeLab) runAction(t *testing.T, e forgeEvent) *pipelineBuild {
	idTokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer job" && r.FormValue("audience") == f.service.URL && r.FormValue("api-version") == "2.0" {
			fmt.Fprintf(w, `{"count": 1, "value": %q}`, harness.Token)
		}
	}))
	defer idTokens.Close()

	var b *pipelineBuild
	event := "push"
	if e.number == 0 {
		b = f.workspace(t, "--depth 1 --branch "+e.branch, "")
	} else {
		event, b = "pull_request", f.workspace(t, "", "git -c user.name=GitHub -c user.email=github@example.com merge --no-ff --no-edit "+e.commit)
	}
	b.write(t, "event.json", e.eventFile())
	args := strings.Fields(event + ` --eventpath event.json --platform self-hosted=-self-hosted --action-offline-mode --no-cache-server
		--artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1 --container-daemon-socket - --secret GITHUB_TOKEN
		--github-instance ` + strings.TrimPrefix(f.url, "http://"))
	for _, pair := range append(f.actionsVariables(), "ACTIONS_ID_TOKEN_REQUEST_URL="+idTokens.URL+"/?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=job") {
		args = append(args, "--env", pair)
	}
	// act can lose the last output of a step that fails, so bash writes it to a file.
	steps := &pipelineBuild{Dir: t.TempDir()}
	steps.write(t, "redirect.sh", `exec >>"${BASH_ENV%/*}/output" 2>&1; unset BASH_ENV`)
	args = append(args, "--env", "BASH_ENV="+steps.Dir+"/redirect.sh")
	b.run(t, []string{"ACT_DISABLE_VERSION_CHECK=1", "GITHUB_TOKEN=" + f.forgeToken}, tool(t, "forge/bin/act"), args...)
	b.log += steps.read(t, "output")
	return b
}

// runGitLab names Gitea as the forge, as for a repository that GitLab only builds.
func (f forgeLab) runGitLab(t *testing.T, e forgeEvent) *pipelineBuild {
	b := f.workspace(t, "--depth 1 --branch "+e.branch, "")
	args := []string{"--json-schema-validation=false"}
	variables := []string{
		"SALTPROOF_TOKEN=" + harness.Token, "SALTPROOF_FORGE_TOKEN=" + f.forgeToken,
		"SALTPROOF_FORGE=gitea", "SALTPROOF_FORGE_URL=" + f.url, "SALTPROOF_FORGE_PROJECT=" + f.repo.Project,
	}
	if number := strconv.Itoa(e.number); e.number == 0 {
		variables = append(variables, "CI_COMMIT_BEFORE_SHA="+e.before)
	} else {
		args = append(args, "--unset-variable", "CI_COMMIT_BRANCH")
		variables = append(variables, "CI_PIPELINE_SOURCE=merge_request_event", "CI_MERGE_REQUEST_IID="+number, "SALTPROOF_FORGE_REQUEST="+number,
			"CI_MERGE_REQUEST_DIFF_BASE_SHA="+e.before, "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME="+e.branch)
	}
	for _, pair := range variables {
		args = append(args, "--variable", pair)
	}
	b.run(t, nil, tool(t, "node_modules/.bin/gitlab-ci-local"), args...)
	return b
}

func (f forgeLab) runJenkins(t *testing.T, e forgeEvent, jenkinsfile string) *pipelineBuild {
	b := f.workspace(t, "--branch "+e.branch, "git -c user.name=Jenkins -c user.email=nobody@nowhere merge --no-edit origin/main; git rev-parse HEAD >commit")
	b.Env = map[string]string{"JENKINS_URL": "http://127.0.0.1", "SALTPROOF_URL": f.service.URL, "GIT_COMMIT": strings.TrimSpace(b.read(t, "commit"))}
	if number := strconv.Itoa(e.number); e.number == 0 {
		b.Env["BRANCH_NAME"], b.Env["GIT_PREVIOUS_SUCCESSFUL_COMMIT"] = "main", e.before
	} else {
		b.Env["BRANCH_NAME"], b.Env["CHANGE_ID"], b.Env["CHANGE_BRANCH"], b.Env["CHANGE_TARGET"] = "PR-"+number, number, e.branch, "main"
		b.Env["CHANGE_URL"] = f.url + "/" + f.repo.Project + "/pulls/" + number
	}
	f.jenkins(t, jenkinsfile, b)
	return b
}
