//go:build salt

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

var wavesCallers = `
callers:
  - name: team
    token_sha256: ` + sha256Of("team") + `
    allow: {kinds: [state], sls: [gated, restarts], pillar_keys: [tag], minions: [web*], locks: [web], needs_approval: true}
  - name: lead
    token_sha256: ` + sha256Of("lead") + `
    allow: {approve: true}
`

// The subtests take turns with one lab. Counts of executions have a digit for each of web1 to web4, and one for lb1.
func TestStagesAroundWaves(t *testing.T) {
	t.Parallel()
	shared := lab.New(t, lab.Options{Minions: 4, Named: []string{"lb1"}, NoGhost: true, States: []string{"../docs/examples"}})
	for _, sub := range []struct {
		name string
		test func(rollouts, *harness.Service)
	}{
		{"a failed health check", rollouts.failedCheck},
		{"retry_of", rollouts.retryOf},
		{"kill -9 around the work", rollouts.killedAroundTheWork},
		{"a run that is turned down, and its retry", rollouts.turnedDown},
		{"allow rules", rollouts.rulesAroundTheWork},
		{"hooks on the master", rollouts.hooksOnTheMaster},
		{"a restart that loses the job", rollouts.restartLosesTheJob},
		{"the example", rollouts.webExample},
		{"a minion that does not come back", rollouts.notBack}, // last: minions stay down
	} {
		t.Run(sub.name, func(t *testing.T) {
			service := harness.Serve(t, harness.Options{Lab: shared, Config: wavesCallers, Env: map[string]string{"SALTPROOF_LEASE": "3s"}})
			sub.test(rollouts{T: t, Client: service.Client, lab: shared}, service)
		})
	}
}

// around is the part of a request that has gated.sls in each of these fields, tagged TAG-FIELD.
func around(tag string, fields ...string) (text string) {
	for _, field := range fields {
		text += ", " + field + ": {" + gated(tag+"-"+field) + "}"
	}
	return text
}

func (r rollouts) wantRollback(run ci.Run, want string) {
	r.Helper()
	if run.Rollback == nil || verdictOf(*run.Rollback) != want {
		r.Errorf("rollback: %+v\n    want: %s", run.Rollback, want)
	}
}

func (r rollouts) failedCheck(*harness.Service) {
	heal := r.place("web2", "sick-after_wave.fail")
	request := gated("sick") + `, target: "web*", batch: 1` + around("sick", "before_wave", "after_wave", "rollback")
	standing := []string{"Rolled back on 2", "Still drained on 1 (before_wave was sent, and the wave did not pass)", "Not run on 2 (never touched)"}
	run := r.ends(r.start(request), "failed after_wave_failed: web1 passed, web2 state_failed, web3 not_run, web4 not_run",
		"FAILED on 1 in after_wave: web2", standing[0]+": web1 web2", standing[1]+": web2", standing[2]+": web3 web4", "; the rollback passed")
	r.wantRollback(run, "passed: web1 passed, web2 passed")
	for _, file := range []string{"junit.xml", "report.html"} {
		for _, remark := range standing {
			if !strings.Contains(r.File(run.ID, file), remark) {
				r.Errorf("%s lacks %q", file, remark)
			}
		}
	}
	for _, tag := range []string{"sick-before_wave", "sick", "sick-after_wave", "sick-rollback"} {
		r.wantRan(tag, "11000")
	}

	heal() // web1 passed, but was rolled back, so it needs the work again
	r.ends(r.start(strings.Replace(request, "batch: 1", "retry_of: "+run.ID, 1)), allFourPassed)
	r.wantRan("sick", "22110")
	r.wantRan("sick-rollback", "11000")
}

func (r rollouts) retryOf(*harness.Service) {
	heal := r.place("web2", "again.fail")
	request := "{" + gated("again") + `, target: "web*", batch: 2, expect: {min_minions: 4, minions: [web1]}}`
	first := r.SubmitAsync(request)
	r.ends(first, "failed rollout_stopped: web1 passed, web2 state_failed, web3 not_run, web4 not_run", "Retry these: --retry-of "+first)
	heal()
	second := startJob(r.T, r.URL, request, harness.Binary(r), "run", "-f", "request.yaml", "--retry-of", first).runID(r.T)
	r.ends(second, "passed: web2 passed, web3 passed, web4 passed", "This is a retry of run "+first+". 1 minion passed earlier.")
	r.wantRan("again", "12110")
}

// One run is killed while it waits for each approval, inside after_wave, and inside its rollback.
func (r rollouts) killedAroundTheWork(service *harness.Service) {
	restart := func() { service.Kill(); service.Start() }
	releaseCheck, releaseRollback := r.place("web2", "crash-after_wave.hold"), r.place("web1", "crash-rollback.hold")
	r.place("web2", "crash-after_wave.fail")
	id := r.As("team").SubmitAsync("{" + gated("crash") + `, target: "web*", canary: 1, batch: 1, approval: canary, lock: web` +
		around("crash", "before_wave", "after_wave", "rollback") + "}")
	waiting := startJob(r.T, r.URL, "", harness.Binary(r), "wait", id)
	r.ends(r.start("target: lb1, sls: ok, lock: web"), "passed: lb1 passed") // it holds no lock yet

	for i, c := range []struct{ point, ran string }{{"start", "00000"}, {"canary", "10000"}} {
		r.until(id, "it waits for an approval", func(run ci.Run) bool { return run.AwaitingApproval && len(run.Approvals) == i+1 })
		harness.Eventually(r, "the waiting client has said how to approve", func() bool {
			return strings.Contains(waiting.read(r.T, "log"), " UTC. Another caller with allow.approve gives it on the run's page, or with: saltproof approve "+id+" --point "+c.point)
		})
		restart()
		r.As("team").Do(http.MethodPost, "/v1/runs/"+id+"/approve", nil).Want(http.StatusForbidden)
		r.wantRan("crash-before_wave", c.ran)
		r.wantRan("crash", c.ran)
		r.asLead("approve", id)
	}
	r.awaitExecution("web2", "crash-after_wave")
	restart()
	releaseCheck()
	r.awaitExecution("web1", "crash-rollback")
	restart()
	releaseRollback()

	run := r.ends(id, "failed after_wave_failed: web1 passed, web2 state_failed, web3 not_run, web4 not_run",
		"The start was approved by lead.", "The canary was approved by lead.")
	r.wantRollback(run, "passed: web1 passed, web2 passed")
	for _, tag := range []string{"crash-before_wave", "crash", "crash-after_wave", "crash-rollback"} {
		r.wantRan(tag, "11000")
	}
	if n := strings.Count(service.Log(), `"action":"approve","identity":{"caller":"lead"`); n != 2 {
		r.Errorf("the audit log has %d approvals", n)
	}
}

func (r rollouts) asLead(args ...string) string {
	r.Helper()
	command := harness.Command(r, args...)
	command.Env = append(command.Env, "SALTPROOF_URL="+r.URL, "SALTPROOF_TOKEN=lead")
	output, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("saltproof %s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

func (r rollouts) turnedDown(*harness.Service) {
	awaitApproval := func(id string, point ci.ApprovalPoint) {
		r.until(id, "it waits for an approval", func(run ci.Run) bool {
			awaited, _ := run.Awaited()
			return awaited.Point == point
		})
	}
	request := gated("unwanted") + `, target: "web[12]", canary: 1, approval: canary`
	atStart := r.As("team").SubmitAsync("{" + request + "}")
	r.asLead("cancel", atStart)
	r.ends(atStart, "canceled canceled", "Canceled by lead")

	twice := r.As("team").SubmitAsync("{" + strings.Replace(request, "unwanted", "twice", 1) + "}")
	r.asLead("approve", twice, "--point", "start")
	awaitApproval(twice, ci.ApproveCanary)
	r.asLead("approve", twice, "--point", "start")
	r.asLead("cancel", twice) // which is refused unless the run still waits
	r.ends(twice, "canceled canceled: web1 passed, web2 not_run", "Canceled by lead")
	r.wantRan("twice", "10000")

	first := r.start(request + ", approval_wait: 1s")
	r.ends(first, "canceled not_approved: web1 passed, web2 not_run")
	retry := r.start(request + ", retry_of: " + first)
	awaitApproval(retry, ci.ApproveStart)
	r.wantRan("unwanted", "10000")
	r.asLead("approve", retry)
	r.ends(retry, "passed: web2 passed", "The start was approved by lead.", "the canary takes all its minions")
	r.wantRan("unwanted", "11000")
}

func (r rollouts) rulesAroundTheWork(*harness.Service) {
	work := gated("rules") + ", target: web1, "
	for _, field := range []string{"before_wave", "after_wave", "rollback"} {
		for inner, rule := range map[string]string{
			"sls: ok": "sls", "kind: function, function: test.ping": "kinds", "sls: gated, pillar: {other: 1}": "pillar_keys",
			"sls: gated, target: lb1": "minions", `sls: gated, target: "role:web", target_type: grain`: "minions",
		} {
			body := string(r.As("team").Submit(fmt.Sprintf("{%s%s: {%s}}", work, field, inner)).Want(http.StatusForbidden).Body)
			if !strings.Contains(body, `"rule":"allow.`+rule) || !strings.Contains(body, `"field":"`+field+".") {
				r.Errorf("%s {%s}: %s", field, inner, body)
			}
		}
	}
	unapproved := r.As("team").SubmitAsync("{" + work + "approval_wait: 1s" + around("rules", "before_wave") + "}")
	r.ends(unapproved, "canceled not_approved", "no approval to start")
	r.As("lead").Do(http.MethodPost, "/v1/runs/"+unapproved+"/approve", nil).Want(http.StatusConflict)
	r.Submit("{" + work + "retry_of: " + unapproved + "}").Want(http.StatusBadRequest) // it is another caller's
	r.ends(r.As("team").SubmitAsync("{"+work+"test: true"+around("rules", "before_wave")+"}"), "passed: web1 passed")
	r.wantRan("rules", "00000")
	r.wantRan("rules-before_wave", "00000")
}

func (r rollouts) hooksOnTheMaster(*harness.Service) {
	harness.Must(r, r.lab.WriteState("drain_wave", `
drain:
  salt.state:
    - tgt: {{ pillar.saltproof.minions | tojson }}
    - tgt_type: list
    - sls: gated
    - pillar: {tag: orchestrated-drain}
`))
	r.place("web2", "orchestrated-drain.fail")
	run := r.ends(r.start(gated("orchestrated")+`, target: "web*", batch: 1, before_wave: {kind: orchestration, sls: drain_wave},
		after_wave: {kind: runner, function: test.arg}, finally: {target: lb1, `+gated("orchestrated")+"}"),
		"failed before_wave_failed: web1 passed, web2 not_run, web3 not_run, web4 not_run", "FAILED on 1 in before_wave: web2", "New state on 1: web1", "Still drained on 1")
	r.wantFinally(run, "passed: lb1 passed")
	r.wantRan("orchestrated-drain", "11000")
	r.wantRan("orchestrated", "10001")
}

// awaitFile waits until a file is in a minion's scratch folder, and removes it.
func (r rollouts) awaitFile(minion, name string) {
	r.Helper()
	harness.Eventually(r, minion+" has "+name, func() bool { return os.Remove(filepath.Join(r.lab.Scratch(minion), name)) == nil })
}

// The silence is long, so the jobs are found to be lost by the minions' own word.
func (r rollouts) restartLosesTheJob(*harness.Service) {
	r.place("web1", "lost.hold")
	r.place("web2", "lost.hold")
	r.place("web2", "lost.unfinished")
	id := r.start(`sls: restarts, pillar: {tag: lost}, target: "web[123]", canary: 2, silence: 1h, await_restart: {after: restart}` + around("lost", "after_wave"))
	r.awaitFile("web1", "lost.restart")
	r.awaitFile("web2", "lost.restart")
	harness.Must(r, r.lab.Restart("web1", "web2"))
	r.ends(id, "failed rollout_stopped: web1 passed, web2 job_lost, web3 not_run", "would still change: finish.", "Its return was lost as it restarted", "New state on 1: web1")
	r.wantRan("lost", "11000")
	r.wantRan("lost-after_wave", "10000")
}

func (r rollouts) notBack(*harness.Service) {
	release := r.place("web2", "down.hold")
	gone := r.start(`sls: restarts, pillar: {tag: gone}, target: "web[34]", batch: 1, await_restart: {after: "rest*", within: 20s}` + around("gone", "after_wave"))
	down := r.start(gated("down") + `, target: "web[12]", batch: 1, require_up: true`)
	r.until(gone, "web3 has returned", firstStagePassed)
	r.awaitExecution("web2", "down")
	harness.Must(r, r.lab.Stop("web1", "web3"))
	release()
	r.ends(gone, "failed not_back: web3 not_back, web4 not_run", "FAILED on 1 in await_restart: web3", "New state on 1: web3")
	r.wantRan("gone", "00100")
	r.wantRan("gone-after_wave", "00000")
	r.ends(down, "failed minions_down: web1 silent, web2 passed", "SILENT on 1 in up_at_end: web1")
}
