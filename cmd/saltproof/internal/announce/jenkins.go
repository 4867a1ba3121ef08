package announce

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/saltproof/saltproof/ci/forge"
)

// Jenkins names no forge, but the address of a merge request's page differs between the three.
// Each pattern gives the forge's address, the project and the number.
var requestPages = map[forge.Kind]*regexp.Regexp{
	forge.GitLab: regexp.MustCompile(`^(https?://[^/]+)/(.+?)(?:/-)?/merge_requests/(\d+)$`),
	forge.GitHub: regexp.MustCompile(`^(https?://[^/]+)/([^/]+/[^/]+)/pull/(\d+)$`),
	forge.Gitea:  regexp.MustCompile(`^(https?://.+)/([^/]+/[^/]+)/pulls/(\d+)$`),
}

func jenkinsJob(env func(string) string) job {
	j := job{commit: env("GIT_COMMIT"), page: env("BUILD_URL")}
	for kind, pattern := range requestPages {
		if parts := pattern.FindStringSubmatch(env("CHANGE_URL")); parts != nil {
			j.kind, j.forgeURL, j.project = kind, parts[1], parts[2]
			j.number, _ = strconv.Atoi(parts[3])
			j.commit = beforeJenkinsMerge(j.commit)
		}
	}
	// A GitLab that is served below a path looks like one with a further group.
	if path, below := strings.CutPrefix(env("SALTPROOF_FORGE_URL"), j.forgeURL+"/"); below {
		j.project = strings.TrimPrefix(j.project, strings.TrimRight(path, "/")+"/")
	}
	return j
}

// beforeJenkinsMerge gives the merge request's own commit where Jenkins has merged the target branch
// into it. That merge exists only in the workspace, and the Git plugin gives it a fixed committer.
func beforeJenkinsMerge(commit string) string {
	if !forge.IsCommitID(commit) {
		return commit
	}
	out, _ := exec.Command("git", "log", "-1", "--format=%ce %P", commit, "--").Output()
	if fields := strings.Fields(string(out)); len(fields) == 3 && fields[0] == "nobody@nowhere" {
		return fields[1]
	}
	return commit
}
