package report_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// These runs are built by hand: the lab is too small, or too well behaved, to make them.

type fixture struct {
	run     ci.Run
	results []ci.Result
}

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func stateRequest() ci.Request {
	return ci.Request{Kind: ci.KindState, Target: "G@role:web", TargetType: "compound", SLS: []string{"app"}}
}

func jsonOf(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func unchanged(id string) ci.State {
	return ci.State{ID: id, SLS: "app", Function: "pkg.installed", Status: ci.Passed, Comment: "Already installed", DurationMS: 840}
}

func changed(id string) ci.State {
	return ci.State{
		ID: id, SLS: "app", Function: "file.managed", Status: ci.Passed, Changed: true, DurationMS: 35,
		Comment: "File updated", Changes: jsonOf(map[string]any{"diff": "-workers 4\n+workers 8\n"}),
	}
}

func command(id string, exit int, stderr string) ci.State {
	return ci.State{
		ID: id, SLS: "app", Function: "cmd.run", Name: "./" + id + " 1.10", Status: ci.Failed, Changed: true, DurationMS: 12400,
		Comment: "Command run", Changes: jsonOf(map[string]any{"pid": 4242, "retcode": exit, "stdout": "working", "stderr": stderr}),
	}
}

func blocked(id, by string) ci.State {
	return ci.State{ID: id, SLS: "app", Function: "service.running", Status: ci.NotRun, Comment: "One or more requisite failed: app." + by}
}

func applied(id string, states ...ci.State) ci.Result {
	r := ci.Result{Minion: ci.Minion{ID: id, Status: ci.Passed}, Detail: ci.Detail{States: states}}
	for _, s := range states {
		r.Counts.States++
		r.DurationMS += s.DurationMS
		if s.Changed {
			r.Counts.Changed++
		}
		switch s.Status {
		case ci.Failed:
			r.Counts.Failed++
			r.Status, r.Reason = ci.Failed, ci.CodeStateFailed.Because("A state failed.")
		case ci.NotRun:
			r.Counts.NotRun++
		default:
			r.Counts.Passed++
		}
	}
	return r
}

func silent(id string) ci.Result {
	reason := ci.CodeSilent.Because("No return, and no sign of work for 30s. Its state is unknown.")
	return ci.Result{Minion: ci.Minion{ID: id, Status: ci.NoReturn, Reason: reason}}
}

func inStep(step int, r ci.Result) ci.Result {
	r.Step = step
	return r
}

// outcomeOf gives each minion its worst result, and fails unless every failure is tolerated.
func outcomeOf(results []ci.Result) (o ci.Outcome) {
	worst := map[string]ci.Minion{}
	for _, r := range results {
		if known, ok := worst[r.ID]; r.ID != "" && (!ok || known.Status == ci.Passed && r.Status != ci.Passed) {
			worst[r.ID] = r.Minion
		}
	}
	o.End(ci.Passed, nil)
	for _, m := range worst {
		o.Minions = append(o.Minions, m)
		if m.Status != ci.Passed && !m.Tolerated {
			o.End(ci.Failed, ci.CodeMinionsFailed.Because("Some minions did not pass."))
		}
	}
	slices.SortFunc(o.Minions, func(a, b ci.Minion) int { return strings.Compare(a.ID, b.ID) })
	o.Summary = ci.Summarize(o.Minions)
	return o
}

func runOf(req ci.Request, results ...ci.Result) fixture {
	return fixture{ci.Run{
		ID: "019cae6c-2a00-7c1e-9d3b-5f0a6e21b7c4", Caller: "web-team", Request: req, Outcome: outcomeOf(results),
		CreatedAt: noon, StartedAt: noon, FinishedAt: noon.Add(252 * time.Second),
	}, results}
}

func fleet(size int) fixture {
	var results []ci.Result
	for i := range size {
		id := fmt.Sprintf("web%0*d", len(fmt.Sprint(size)), i+1)
		switch {
		case i%400 == 16 || i%400 == 43 || i%900 == 130:
			stderr := fmt.Sprintf("12:00:%02d %s migrate[%d]: applying 0042_add_sku\nERROR: column \"sku\" of relation \"orders\" already exists", i%60, id, 900+i)
			results = append(results, applied(id, unchanged("nginx"), changed("drain"), changed("config"),
				command("migrate", 3, stderr), blocked("restart", "migrate"), blocked("health", "restart")))
		case i%1100 == 87:
			results = append(results, silent(id))
		case i%33 == 5:
			results = append(results, applied(id, unchanged("nginx")))
		default:
			results = append(results, applied(id, unchanged("nginx"), changed("config")))
		}
	}
	req := stateRequest()
	req.Source = ci.Source{URL: "https://ci.example.com/shop/web/jobs/81", Project: "shop/web", Ref: "main", Commit: "9f86d081884c7d65"}
	return runOf(req, results...)
}

func rollout() fixture {
	req := stateRequest()
	req.Name, req.Finally = "deploy-web", &ci.Request{Kind: ci.KindState, Target: "lb1", SLS: []string{"undrain"}}
	ping := ci.Result{Minion: ci.Minion{ID: "web1", Status: ci.Passed}, Stage: ci.StageRequireUp, Detail: ci.Detail{Return: jsonOf(true)}}
	results := []ci.Result{applied("web1", changed("config")), applied("web2", changed("config")), applied("web3", command("migrate", 1, "disk full"))}
	for _, id := range []string{"web4", "web5"} {
		results = append(results, ci.Result{Minion: ci.Minion{ID: id, Status: ci.NotRun, Reason: ci.CodeRolloutStopped.Because("The rollout stopped first.")}})
	}
	f := runOf(req, results...)
	f.run.Reason = ci.CodeRolloutStopped.Because("The rollout stopped at wave 1.")
	f.run.Stages = []ci.Stage{
		{Name: ci.StageRequireUp, Kind: ci.StageRequireUp, Status: ci.Passed, Minions: 5}, {Name: "canary", Status: ci.Passed, Minions: 1},
		{Name: "wave 1", Status: ci.Failed, Minions: 2}, {Name: "wave 2", Status: ci.NotRun, Minions: 2},
	}
	last := applied("lb1", changed("undrain"))
	last.Finally = true
	finally := outcomeOf([]ci.Result{last})
	f.run.Finally, f.results = &finally, append(f.results, ping, last)
	return f
}

// rolledBack has a minion in each standing.
func rolledBack() fixture {
	req := stateRequest()
	req.Rollback = &ci.Request{Kind: ci.KindState, SLS: []string{"previous"}}
	unhealthy := applied("web3", command("health", 22, "503 Service Unavailable"))
	unhealthy.Stage, unhealthy.Wave = ci.StageAfterWave, "wave 2"
	f := runOf(req, applied("web1", changed("config")), applied("web2", changed("config")), applied("web3", changed("config")), silent("web4"), unhealthy,
		ci.Result{Minion: ci.Minion{ID: "web5", Status: ci.NotRun, Reason: ci.CodeBlocked.Because("The run ended before its turn.")}})
	f.run.Reason = ci.CodeRolloutStopped.Because("The rollout stopped after wave 2.")
	f.run.Minions[2].Effect, f.run.Minions[2].Drained, f.run.Minions[3].Drained = ci.EffectApplied, true, true
	f.run.Approvals = []ci.Approval{{Point: ci.ApproveStart, By: "lead"}}
	for i, statuses := range [][3]ci.Status{
		{ci.Passed, ci.Passed, ci.Passed}, {ci.Passed, ci.Failed, ci.Failed}, {ci.NotRun, ci.NotRun, ci.NotRun}, {ci.NotRun, ci.NotRun, ci.NotRun}, {ci.NotRun, ci.NotRun, ci.NotRun},
	} {
		wave := fmt.Sprint("wave ", i+1)
		f.run.Stages = append(f.run.Stages,
			ci.Stage{Name: wave + ": before_wave", Kind: ci.StageBeforeWave, Wave: wave, Status: statuses[0], Minions: 2},
			ci.Stage{Name: wave, Status: statuses[1], Minions: 2},
			ci.Stage{Name: wave + ": after_wave", Kind: ci.StageAfterWave, Wave: wave, Status: statuses[2], Minions: 2})
	}
	back := []ci.Result{applied("web1", changed("config")), applied("web2", command("downgrade", 1, "disk full")), applied("web3", changed("config"))}
	for i := range back {
		back[i].Rollback = true
	}
	f.run.Rollback, f.results = new(outcomeOf(back)), append(f.results, back...)
	return f
}

func failedFinally() fixture {
	f := runOf(rollout().run.Request, applied("web1", changed("config")))
	last := applied("lb1", command("undrain", 7, "connection refused"))
	last.Finally = true
	finally := outcomeOf([]ci.Result{last})
	f.run.Finally, f.results = &finally, append(f.results, last)
	f.run.End(ci.Failed, ci.CodeFinallyFailed.Because("The finally request failed."))
	return f
}

func notIdempotent() fixture {
	check := applied("web1", changed("config"))
	check.Stage, check.Status, check.UnexpectedChanges = ci.StageIdempotent, ci.Failed, []int{0}
	check.Reason = ci.CodeNotIdempotent.Because("A second run would still change config.")
	f := runOf(stateRequest(), applied("web1", changed("config")), check)
	f.run.Stages = []ci.Stage{{Name: "apply", Status: ci.Passed, Minions: 1}, {Name: ci.StageIdempotent, Kind: ci.StageIdempotent, Status: ci.Failed, Minions: 1}}
	return f
}

func tolerant() fixture {
	req := stateRequest()
	req.Allow = ci.Allow{Missing: []string{"laptop*"}, Failures: ci.Amount{N: 25, Percent: true}, Empty: true}
	gone, broken, fine := silent("laptop7"), applied("web2", command("migrate", 1, "disk full")), applied("web1", unchanged("nginx"))
	gone.Tolerate(ci.ToleranceMissing)
	broken.Tolerate(ci.ToleranceFailures)
	fine.Warnings = []string{"nginx passed only when it was retried."}
	f := runOf(req, gone, fine, broken, applied("web3", unchanged("nginx")))
	f.results[2].Tolerate("") // as stored: allow.failures is weighed afterwards
	return f
}

func plans() fixture {
	req := stateRequest()
	req.Test = true
	var results []ci.Result
	for i := range 40 {
		states := []ci.State{unchanged("nginx"), changed("config"), changed("certificate")}
		states[1].Comment, states[2].Comment = "The file is set to be changed", "The file is set to be changed"
		states[2].Changes = jsonOf(map[string]any{"newfile": fmt.Sprintf("/etc/ssl/web%02d.pem", i)})
		results = append(results, applied(fmt.Sprintf("web%02d", i), states[:[]int{2, 2, 2, 2, 2, 2, 3, 1}[i%8]]...))
	}
	return runOf(req, results...)
}

// staleFiles is a rollout whose branch moved during its first wave.
func staleFiles() fixture {
	req := stateRequest()
	req.Saltenv, req.Source.Commit, req.Expect.Files = "main", "3f2a9c1d5e7b4a6c8d0e1f2a3b4c5d6e7f8a9b0c", ci.Files{"app.sls": nil}
	ran := applied("web1", changed("config"))
	ran.Effect = ci.EffectPartial
	f := runOf(req, ran, ci.Result{Minion: ci.Minion{ID: "web2", Status: ci.NotRun, Effect: ci.EffectUntouched}})
	f.run.Minions[0].Status, f.run.Minions[0].Reason = ci.Failed, ci.CodeNotChecked.Because("The work passed there, but files_after has not passed for its wave.")
	f.run.Summary = ci.Summarize(f.run.Minions)
	f.run.End(ci.Failed, ci.CodeStaleFiles.Because("The files of saltenv main changed during wave 1, which may have run other code: app.sls is still there."))
	f.run.Stages = stagesOfTwoWaves(ci.Passed, ci.Passed, ci.Failed, ci.NotRun, ci.NotRun)
	return f
}

// stagesOfTwoWaves gives the stages of a rollout with expect.files.
func stagesOfTwoWaves(statuses ...ci.Status) []ci.Stage {
	stages := []ci.Stage{{Name: ci.StageFiles, Kind: ci.StageFiles}}
	for _, wave := range []string{"wave 1", "wave 2"} {
		stages = append(stages, ci.Stage{Name: wave, Minions: 1}, ci.Stage{Name: wave + ": " + ci.StageFilesAfter, Kind: ci.StageFilesAfter, Wave: wave})
	}
	for i, status := range statuses {
		stages[i].Status = status
	}
	return stages
}

func orchestration(steps []ci.Step, results ...ci.Result) fixture {
	f := runOf(ci.Request{Kind: ci.KindOrchestration, SLS: []string{"orch.update"}}, results...)
	clock := 0.0
	for i := range steps {
		s := &steps[i]
		s.Number, s.Function, s.StartMS = i+1, "salt.state", clock
		if i+1 == len(steps) || steps[i+1].Parent != s.Number {
			clock += s.DurationMS
		}
		s.Summary = outcomeOf(slices.DeleteFunc(slices.Clone(results), func(r ci.Result) bool { return r.Step != s.Number })).Summary
		if s.Status == ci.Failed {
			f.run.End(ci.Failed, ci.CodeStepFailed.Because("A step failed."))
		}
	}
	f.run.Steps, f.run.FinishedAt = steps, noon.Add(time.Duration(clock)*time.Millisecond)
	return f
}

func everyKindOfStep() fixture {
	tally := ci.CodeMinionsFailed.Because("1 minion did not pass.")
	f := orchestration([]ci.Step{
		{ID: "pause timer", Status: ci.Passed, DurationMS: 3200},
		{ID: "seed cache", Status: ci.Passed, Skipped: true},
		{ID: "warm mirrors", Status: ci.Unverified, Tolerated: true, DurationMS: 9000, Reason: ci.CodeUnverified.Because("Its jobs could not be found.")},
		{ID: "update cluster", Status: ci.Failed, DurationMS: 53000, Reason: ci.CodeStepFailed.Because("A nested step failed.")},
		{ID: "update web1", Parent: 4, Status: ci.Passed, Changed: true, DurationMS: 41000},
		{ID: "update web2", Parent: 4, Status: ci.Failed, DurationMS: 12000, Reason: tally, Overruled: "Salt called this step a success. It did not pass on web2."},
		{ID: "resume timer", Status: ci.NotRun, BlockedBy: []int{4}},
		{ID: "roll back", Status: ci.Passed, Changed: true, AfterFailure: 4, DurationMS: 18000},
	},
		inStep(1, applied("web1", unchanged("timer"))), inStep(1, applied("web2", unchanged("timer"))),
		inStep(5, applied("web1", changed("config"))),
		inStep(6, applied("web2", changed("drain"), command("unpack", 2, "tar: app-1.10.tar: Cannot write: No space left on device"), blocked("restart", "unpack"))),
		inStep(8, applied("web2", changed("previous release"))))
	f.run.Request.Allow.Unverified = true
	return f
}

// longUpdate has 600 steps and fails at the 122nd. One clean-up step stands amid those that it blocks.
func longUpdate(node func(int) string) fixture {
	var steps []ci.Step
	var results []ci.Result
	for i := range 600 {
		id := node(i / 3)
		s := ci.Step{ID: []string{"drain ", "update ", "reboot "}[i%3] + id, Status: ci.Passed, Changed: true, DurationMS: 20000}
		switch {
		case i < 121:
			results = append(results, inStep(i+1, applied(id, changed("config"))))
		case i == 121:
			s.Status, s.Reason = ci.Failed, ci.CodeMinionsFailed.Because("1 minion did not pass.")
			results = append(results, inStep(i+1, applied(id, command("unpack", 2, "tar: disk full"))))
		default:
			s = ci.Step{ID: s.ID, Status: ci.NotRun, BlockedBy: []int{122}}
		}
		if i == 400 {
			s.ID = "resume timer"
		}
		steps = append(steps, s)
	}
	return orchestration(steps, results...)
}

func numbered(i int) string { return fmt.Sprintf("node%03d", i) }

func neverStarted() fixture {
	f := fixture{run: ci.Run{Request: stateRequest()}}
	f.run.End(ci.Error, ci.CodeSaltUnreachable.Because("salt-api refused the connection. Check SALTPROOF_SALT_URL."))
	return f
}

func canceled() fixture {
	f := runOf(stateRequest(), applied("web1", changed("config")), ci.Result{Minion: ci.Minion{ID: "web2", Status: ci.Pending}})
	f.results = f.results[:1]
	f.run.End(ci.Canceled, ci.CodeCanceled.Because("Canceled by web-team."))
	return f
}

func oneIsDown() fixture {
	down := silent("web2")
	down.Stage = ci.StageRequireUp
	f := runOf(stateRequest(), ci.Result{Minion: ci.Minion{ID: "web1", Status: ci.NotRun}}, down)
	f.run.Reason = ci.CodeMinionsDown.SummingUp("Not every minion is up. On web2: %s", down.Reason.Message)
	f.run.Stages = []ci.Stage{{Name: ci.StageRequireUp, Kind: ci.StageRequireUp, Status: ci.Failed, Minions: 2}, {Name: "apply", Status: ci.NotRun, Minions: 2}}
	return f
}

func unverified() fixture {
	bare := silent("web2")
	bare.Reason = ci.CodeUnverified.Because("The return came without its exit code.")
	return runOf(stateRequest(), applied("web1", command("migrate", 1, "disk full")), bare)
}

const hostile = "caf\u00e9 \x1b[31mred\x1b[0m \x00\x01\u009b\u202e\uffff ]]> </testcase> <img src=x onerror=alert(1)>\n" +
	"```\n/merge\n@everyone | #1 [x](http://example.com)\n  ::error::forged\r\x1b[0Ksection_end:1:job\r##[error]x \x1b]8;;open\nthe end \xff"

// hostileEverywhere has such text in every field that a minion or a caller can fill.
func hostileEverywhere() fixture {
	req := stateRequest()
	req.Name, req.Target, req.Allow.Missing = hostile, hostile, []string{hostile}
	req.Source = ci.Source{URL: "javascript:alert(1)", Project: hostile, Ref: hostile, Commit: hostile, User: hostile}
	first := applied("::a|b`@all<b>", changed(hostile), command(hostile, 1, hostile), blocked(hostile, "x"))
	first.Warnings = []string{hostile}
	odd := ci.Result{Minion: ci.Minion{ID: hostile, Status: ci.Failed, Reason: ci.CodeBadReturn.Because("/close @all <b>%s", strings.ReplaceAll(hostile, "\n", " "))}}
	f := runOf(req, first, odd, applied("web1.example.com", unchanged("a"), unchanged("a")), applied("web1_example.com", unchanged("a")))
	f.run.Warnings, f.run.Caller = []string{hostile}, hostile
	return f
}

var handmade = map[string]func() fixture{
	"fleet":           func() fixture { return fleet(200) },
	"rollout":         rollout,
	"rolled-back":     rolledBack,
	"failed-finally":  failedFinally,
	"not-idempotent":  notIdempotent,
	"tolerant":        tolerant,
	"stale-files":     staleFiles,
	"plans":           plans,
	"every-step":      everyKindOfStep,
	"long-update":     func() fixture { return longUpdate(numbered) },
	"never-started":   neverStarted,
	"one-is-down":     oneIsDown,
	"unverified":      unverified,
	"canceled":        canceled,
	"hostile-strings": hostileEverywhere,
}

// generated makes a fleet's results as they are read, as the store does, and counts the detail asked for.
func generated(size int, result func(i int) ci.Result, loaded *int) (ci.Run, ci.Results) {
	light := make([]ci.Result, size)
	for i := range light {
		light[i] = result(i)
		light[i].Detail = ci.Detail{}
	}
	return runOf(stateRequest(), light...).run, func(detailed func(ci.Result) bool) iter.Seq2[ci.Result, error] {
		return func(yield func(ci.Result, error) bool) {
			for i, r := range light {
				if detailed == nil || detailed(r) {
					r = result(i)
					*loaded++
				}
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}
