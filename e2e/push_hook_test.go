//go:build all

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/gitea"
	"github.com/saltproof/saltproof/e2e/harness"
)

const pushHookConfig = `
hooks:
  - {name: states, forge: gitea, secret: the-hook-secret, project: shop/states, branch: main, caller: web-team,
     request: {target: web*, sls: app, refresh: true, canary: 1}, forge_url: %q, forge_token: %q}
callers:
  - name: web-team
    token_sha256: %s
    allow: {kinds: [state], sls: [app], minions: [web*], refresh: true}
`

// delivery is a webhook as Gitea sent it.
type delivery struct {
	headers []string
	body    string
}

// keepDeliveries stands between Gitea and the service, so that the test can hold a delivery back or repeat it.
func keepDeliveries(t *testing.T, repo *gitea.Repo) (next func(commit string) delivery) {
	all := make(chan delivery, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		_, _ = io.Copy(&body, r.Body)
		d := delivery{body: body.String()}
		for _, name := range []string{"X-Gitea-Event", "X-Gitea-Signature", "Content-Type"} {
			d.headers = append(d.headers, name+": "+r.Header.Get(name))
		}
		all <- d
	}))
	t.Cleanup(receiver.Close)
	repo.AddWebhook(gitea.Webhook{URL: receiver.URL, Secret: "the-hook-secret"})
	return func(commit string) (d delivery) {
		harness.Eventually(t, "Gitea delivers the push", func() bool {
			if len(all) > 0 {
				d = <-all
			}
			return strings.Contains(d.body, `"after": "`+commit)
		})
		return d
	}
}

func TestAMergeIsDeployedOnceThroughAPushHook(t *testing.T) {
	t.Parallel()
	forge := gitea.Start(t)
	owner := forge.NewUser(t, "shop")
	repo := owner.NewRepo("states")
	push := func(version string) string {
		commit := repo.Commit(map[string]string{"app.sls": release(version)})
		repo.Git("push", "origin", "main")
		return commit
	}
	next := keepDeliveries(t, repo)
	next(push("v0")) // Gitea works off pushes in the background, and must not give this one to a later webhook
	salt, token := gitfsLab(t, repo.CloneURL), owner.NewToken("write:repository")
	service := harness.Serve(t, harness.Options{Lab: salt, Config: fmt.Sprintf(pushHookConfig, forge.URL, token, sha256Of("unused"))})
	deliver := func(d delivery) harness.Response {
		return service.As("").Do("POST", "/v1/hooks/states", d.body, d.headers...)
	}
	runs := func() []ci.Run {
		var page struct{ Runs []ci.Run }
		service.Get("/v1/runs").Want(200).Decode(&page)
		return page.Runs
	}
	want := func(commit string, state sdk.StatusState, released string, count int) ci.Run {
		t.Helper()
		harness.Eventually(t, "the commit has a status", func() bool { return len(repo.Statuses(commit)) > 0 })
		status, all, got := repo.Statuses(commit)[0], runs(), releases(t, salt)
		if status.State != state || status.TargetURL != service.URL+"/runs/"+all[0].ID || all[0].Push.After != commit || got != released || len(all) != count {
			t.Fatalf("got %+v, the minions ran %q, and the last of %d runs is of %s:\n%s", status, got, len(all), all[0].Push.After, service.File(all[0].ID, "report.txt"))
		}
		return all[0]
	}

	// Gitea itself delivers the merge, beside its other events.
	repo.Commit(map[string]string{"app.sls": release("{{ pillar.saltproof.commit }}")})
	number := repo.PullRequest("change")
	direct, _, err := owner.API.CreateRepoHook("shop", "states", sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true, Events: []string{"push", "pull_request"},
		Config: map[string]string{"url": service.URL + "/v1/hooks/states", "secret": "the-hook-secret", "content_type": "json"},
	})
	harness.Must(t, err)
	merged := repo.Merge(number)
	run := want(merged, sdk.StatusSuccess, merged+"/"+merged, 1)
	if hash := run.Request.Expect.Files["app.sls"]; hash == nil || *hash != sha256Of(release("{{ pillar.saltproof.commit }}")) || run.Request.Source.User != "shop" {
		t.Errorf("the request is %+v", run.Request)
	}
	_, err = owner.API.DeleteRepoHook("shop", "states", direct.ID)
	harness.Must(t, err)
	again := next(merged)
	if joined := deliver(again).Want(202).Run(); joined.ID != run.ID {
		t.Errorf("a second delivery started %s", joined.ID)
	}
	deliver(delivery{again.headers, again.body + " "}).Want(401)

	// Two pushes arrive in the wrong order, and the service restarts when it has taken the newer.
	repo.Git("pull", "origin", "main")
	older := next(push("older"))
	newest := push("newest")
	deliver(next(newest)).Want(202)
	deliver(older).Want(200)
	service.Term()
	service.Start()
	want(newest, sdk.StatusSuccess, "newest/newest", 2)

	broken := repo.Commit(map[string]string{"app.sls": "broken:\n  test.fail_without_changes"})
	repo.Git("push", "origin", "main")
	deliver(next(broken)).Want(202)
	want(broken, sdk.StatusFailure, "/", 3)
	if log := service.Log(); strings.Contains(log, token) || strings.Contains(log, "the-hook-secret") {
		t.Errorf("a secret is in the log:\n%s", log)
	}
}
