package announce

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/saltproof/saltproof/ci/forge"
)

// job is what a CI job's variables say about its place on a forge.
type job struct {
	kind              forge.Kind
	forgeURL, project string
	// requestProject holds the merge request, if that is not project: GitLab runs a fork's pipeline in the fork.
	requestProject string
	number         int    // of the merge request, or 0
	commit         string // a full id, or empty
	pipeline       int64
	page           string // of the job itself
}

// findJob reads the CI system's variables, and lays the SALTPROOF_FORGE ones over them.
func findJob(env func(string) string) (j job, err error) {
	switch {
	case env("GITLAB_CI") != "":
		j = gitLabJob(env)
	case env("GITHUB_ACTIONS") != "":
		j, err = actionsJob(env)
	case env("JENKINS_URL") != "" || env("JENKINS_HOME") != "":
		j = jenkinsJob(env)
	}
	if err != nil {
		return job{}, err
	}
	if kind := forge.Kind(env("SALTPROOF_FORGE")); kind != "" && kind != j.kind {
		// The token is for another forge than the job's, and must not be sent to the job's.
		j = job{kind: kind, commit: j.commit, page: j.page}
	}
	if project := env("SALTPROOF_FORGE_PROJECT"); project != "" && project != cmp.Or(j.requestProject, j.project) {
		// In another project, the job's numbers belong to something else.
		j.project, j.requestProject, j.number, j.pipeline = project, "", 0, 0
	}
	j.forgeURL = cmp.Or(env("SALTPROOF_FORGE_URL"), j.forgeURL)
	if commit := env("SALTPROOF_FORGE_COMMIT"); commit != "" && commit != j.commit {
		j.commit, j.pipeline = commit, 0
	}
	if !forge.IsCommitID(j.commit) {
		j.commit = ""
	}
	if number := env("SALTPROOF_FORGE_REQUEST"); number != "" {
		if j.number, err = strconv.Atoi(number); err != nil || j.number < 1 {
			return job{}, errors.New("SALTPROOF_FORGE_REQUEST must be the number of a merge request")
		}
	}
	if j.kind == "" || j.forgeURL == "" || j.project == "" {
		return job{}, errors.New("the job's variables name no forge; set SALTPROOF_FORGE, SALTPROOF_FORGE_URL and SALTPROOF_FORGE_PROJECT")
	}
	return j, nil
}

// gitLabJob keeps the merge commit of a merged results pipeline. On any commit but the pipeline's own,
// GitLab would make a new pipeline for the status, and the merge request would go by that one.
func gitLabJob(env func(string) string) job {
	j := job{
		kind: forge.GitLab, forgeURL: env("CI_SERVER_URL"), project: env("CI_PROJECT_PATH"),
		requestProject: env("CI_MERGE_REQUEST_PROJECT_PATH"), commit: env("CI_COMMIT_SHA"), page: env("CI_JOB_URL"),
	}
	j.number, _ = strconv.Atoi(env("CI_MERGE_REQUEST_IID"))
	// GitLab does not find a child pipeline by its id, and would make a new one then too.
	if env("CI_PIPELINE_SOURCE") != "parent_pipeline" {
		j.pipeline, _ = strconv.ParseInt(env("CI_PIPELINE_ID"), 10, 64)
	}
	return j
}

// actionsJob is for GitHub Actions and for Gitea's, which sets the same variables and one more.
func actionsJob(env func(string) string) (job, error) {
	j := job{kind: forge.Gitea, forgeURL: strings.TrimRight(env("GITHUB_SERVER_URL"), "/"), project: env("GITHUB_REPOSITORY")}
	// Gitea's job gets no page: its releases differ in which number the address holds.
	if env("GITEA_ACTIONS") == "" {
		j.kind, j.page = forge.GitHub, j.forgeURL+"/"+j.project+"/actions/runs/"+env("GITHUB_RUN_ID")
	}
	var event struct {
		PullRequest struct {
			Number int
			Head   struct{ SHA string }
		} `json:"pull_request"`
	}
	data, err := os.ReadFile(env("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	if err != nil {
		return job{}, fmt.Errorf("cannot read the event in GITHUB_EVENT_PATH: %w", err)
	}
	// For a pull request, GITHUB_SHA is a merge commit that is on no branch, or the base.
	j.number, j.commit = event.PullRequest.Number, cmp.Or(event.PullRequest.Head.SHA, env("GITHUB_SHA"))
	return j, nil
}
