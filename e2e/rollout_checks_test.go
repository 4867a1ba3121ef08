//go:build salt

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/saltproof/saltproof/e2e/harness"
)

func (r rollouts) drift() {
	const work = `sls: [settles, counted], pillar: {tag: drift}, expect: {no_changes: true, ignore_changes: ["count *"]}, `
	r.ends(r.start(work+"target: web1"), "failed minions_failed: web1 changed", "these changed: write a file.")
	preview := r.ends(r.start(work+`target: "web[123]", test: true, finally: {target: web4, `+gated("drift")+`}`),
		"failed minions_failed: web1 passed, web2 changed, web3 changed", "WOULD CHANGE on 2", "these would change: write a file.")
	if plan := r.File(preview.ID, "report.md"); !strings.Contains(plan, "### Would change on 2\n\n`web2` `web3`") {
		r.Errorf("the comment does not group web2 with web3:\n%s", plan)
	}
	r.wantFinally(preview, "passed: web4 passed")
	undry := r.start(`target: web2, sls: ok, test: true, finally: {kind: function, function: test.true, target: web2}`)
	r.ends(r.start(work+"target: web1"), "passed: web1 passed")
	r.wantFinally(r.ends(undry, "passed: web2 passed", "finally was left out"), "")
	r.wantRan("drift", "2000") // after a dry run, finally is one too
}

func (r rollouts) idempotence() {
	settles := r.start(`target: web1, sls: settles, pillar: {tag: idempotent}, check_idempotent: true`)
	restless := r.start(`target: web2, sls: [settles, counted], pillar: {tag: idempotent}, check_idempotent: true`)
	r.wantStages(r.ends(settles, "passed: web1 passed"), "apply (1) passed, check_idempotent (1) passed")
	r.ends(restless, "failed not_idempotent: web2 not_idempotent", "would change: count this run.", "New state on 1: web2")
	r.wantRan("idempotent", "0100")
}

func (r rollouts) finallyFails() {
	r.place("web2", "cleanup.fail")
	run := r.ends(r.start(`kind: function, function: test.true, target: web1, finally: {target: web2, `+gated("cleanup")+`}`),
		"failed finally_failed: web1 passed", "FINALLY", "gate (cmd.run), exit 1")
	r.wantFinally(run, "failed minions_failed: web2 state_failed")
}

func (r rollouts) finallyAfterTimeout() {
	r.place("web3", "late.hold")
	r.place("web4", "late-finally.fail")
	run := r.ends(r.start(gated("late")+`, target: [web3, web4], batch: 1, timeout: `+timeToPublish+`, finally: {target: web4, `+gated("late-finally")+`}`),
		"error timeout: web3 timeout, web4 not_run", "ERROR: timed out; finally did not pass either")
	r.wantFinally(run, "failed minions_failed: web4 state_failed")
	r.awaitExecution("web3", "late")
	r.wantRan("late", "0010")
	r.wantRan("late-finally", "0001")
}

var rolloutCallers = `
callers:
  - name: front
    token_sha256: ` + sha256Of("front") + `
    allow: {kinds: [state], sls: [gated], pillar_keys: [tag], minions: [web1, web2], locks: [front-*], refresh: true}
  - name: plain
    token_sha256: ` + sha256Of("plain") + `
    allow: {kinds: [state], sls: [gated], pillar_keys: [tag], minions: [web1]}
`

func (r rollouts) limitedCaller() {
	work := gated("limited") + ", target: web1, "
	for _, c := range []struct{ token, request, rule string }{
		{"front", "lock: back", "allow.locks"},
		{"plain", "lock: front-1", "allow.locks"},
		{"plain", "refresh: true", "allow.refresh"},
		{"plain", "finally: {" + work + "refresh: true}", "allow.refresh"},
		{"front", "finally: {target: web1, sls: ok}", "allow.sls"},
		{"front", "finally: {target: web1, kind: function, function: test.ping}", "allow.kinds"},
		{"front", `finally: {target: "web*", subset: 1, sls: gated}`, "allow.minions"},
	} {
		if body := r.As(c.token).Submit("{" + work + c.request + "}").Want(http.StatusForbidden).Body; !strings.Contains(string(body), c.rule) {
			r.Errorf("%s: %s", c.request, body)
		}
	}
	id := r.As("front").SubmitAsync("{" + work + `refresh: true, lock: front-1, finally: {target: "web[2]", ` + gated("limited") + "}}")
	r.wantFinally(r.ends(id, "passed: web1 passed"), "passed: web2 passed")
	r.wantRan("limited", "1100")
}

// pillarSettings gives the master a pillar folder that a test may change.
func (r rollouts) pillarSettings() map[string]any {
	r.write(filepath.Join(r.pillarRoot, "top.sls"), "base: {'*': [release]}")
	r.write(filepath.Join(r.pillarRoot, "release.sls"), "release: old")
	return map[string]any{"pillar_roots": map[string]any{"base": []string{r.pillarRoot}}}
}

func (r rollouts) refresh() {
	const isNew = `kind: function, function: match.pillar, args: ["release:new"], target: web4`
	r.write(filepath.Join(r.pillarRoot, "release.sls"), "release: new")
	r.ends(r.start(isNew), "failed minions_failed: web4 false_return")
	r.ends(r.start(isNew+", refresh: true"), "passed: web4 passed")
}

func (r rollouts) write(path, text string) {
	r.Helper()
	harness.Must(r, os.WriteFile(path, []byte(text), 0o755))
}

func (r rollouts) read(minion, name string) string {
	r.Helper()
	text, err := os.ReadFile(filepath.Join(r.lab.Scratch(minion), name))
	harness.Must(r, err)
	return string(text)
}
