package verdict

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// row says how some functions show a failure to which Salt gives retcode 0.
type row struct {
	functions []string // a runner's name begins with "runner."
	check     func(call, wire.Value) *ci.Reason
}

// table was written from the source of Salt 3006, 3007 and 3008. docs/verdicts.md shows it, and
// e2e/returns has a failing and a passing return from real Salt for each row.
var table []row

// The rows that hold other calls' returns consult the table, so it cannot be a plain initializer.
func init() {
	table = []row{
		{[]string{"cmd.run", "cmd.shell", "cmd.run_stdout", "cmd.exec_code"}, commandOutput},
		{[]string{"cmd.run_stderr", "cmd.powershell"}, commandWithoutOutput},
		{[]string{"cmd.run_all", "cmd.script", "cmd.exec_code_all", "cmd.run_chroot", "cmd.powershell_all"}, commandResult},
		{[]string{"cmd.retcode", "cmd.script_retcode"}, commandExitCode},
		{[]string{"cp.get_file", "cp.get_template", "cp.get_url", "cp.cache_file", "cp.cache_local_file", "cp.hash_file", "cp.stat_file"}, fetchedFile},
		{[]string{"cp.get_dir", "cp.cache_dir", "cp.cache_files", "cp.cache_master"}, fetchedFiles},
		{[]string{"file.chown", "file.chgrp"}, errorText("")},
		{[]string{"file.set_mode"}, errorText("Invalid Mode ")},
		{[]string{"file.get_sum"}, errorText("File not found")},
		{[]string{"file.find"}, errorText("error: ")},
		{[]string{"pkg.hold", "pkg.unhold"}, packageResults},
		{[]string{"pkg.refresh_db"}, refreshedRepositories},
		{[]string{
			"service.status", "service.start", "service.stop", "service.restart", "service.reload", "service.force_reload",
			"service.enable", "service.disable", "service.enabled", "service.disabled", "service.available", "test.ping",
		}, trueForEach},
		{[]string{"http.query", "http.wait_for_successful_query", "runner.http.query"}, httpResponse},
		{[]string{"pillar.items", "pillar.data", "runner.pillar.show_pillar"}, errorUnder("_errors")},
		{applying, innerStateRun},
		{[]string{
			"state.show_sls", "state.show_low_sls", "state.show_highstate", "state.show_lowstate", "state.show_top",
			"runner.state.orchestrate_show_sls", "runner.state.orch_show_sls", "runner.pillar.show_top",
		}, rendered},
		{[]string{"saltcheck.run_state_tests", "saltcheck.run_state_tests_ssh", "saltcheck.run_highstate_tests"}, testSummary},
		{[]string{"saltcheck.run_test"}, testStatus},
		{[]string{"saltutil.runner"}, calledRunner},
		{[]string{"saltutil.cmd"}, publishedWithCodes},
		{[]string{"runner.salt.cmd"}, calledFunction},
		{[]string{"runner.salt.execute", "publish.publish"}, publishedWithoutCodes},
		{[]string{"runner.mine.update"}, updatedMines},
		{[]string{
			"runner.state.orchestrate_single", "runner.state.orchestrate_high", "runner.state.single", "runner.state.high",
			"runner.state.orchestrate", "runner.state.orch", "runner.state.sls", "state.orchestrate",
		}, masterStates},
		{[]string{"runner.jobs.lookup_jid"}, lookedUpReturns},
		{[]string{"runner.jobs.list_job", "runner.jobs.print_job"}, listedJob},
		{[]string{"runner.jobs.exit_success"}, trueForEach},
		{[]string{"runner.git_pillar.update"}, fetchedRemotes},
	}
}

// judge reads a return that Salt's retcode and success flag do not fail. It gives nil if no failure shows.
func (c call) judge(v wire.Value) *ci.Reason {
	switch {
	case c.expected != nil:
		return unexpectedReturn(c.name(), c.expected, v)
	case v.Type == gjson.False && c.allow.FalseReturn:
		return nil
	case v.Type == gjson.False:
		return ci.CodeFalseReturn.Because("%s returned false. If that is a good answer, set allow.false_return.", c.name())
	case c.codeLost && isPlaceholder(v):
		return c.failed("gave a placeholder, not a result: %s", v.Raw)
	case c.codeLost && !c.runner && v.IsObject() && (v.Get("result").Type == gjson.False || v.Get("success").Type == gjson.False):
		return c.failed("reports failure: %s", v.Raw) // a minion makes retcode 1 of this
	case !c.runner && IsStates(v):
		return innerStateRun(c, v)
	}
	key := c.function
	if c.runner {
		key = "runner." + key
	}
	if i := slices.IndexFunc(table, func(r row) bool { return slices.Contains(r.functions, key) }); i >= 0 {
		return table[i].check(c, v)
	}
	return c.outsideTable(v)
}

func (c call) outsideTable(v wire.Value) *ci.Reason {
	var reason *ci.Reason
	if c.function == "" {
		reason = byShape(c, v)
	}
	if reason == nil && c.runner {
		reason = resultsWithin(c, v)
	}
	if reason == nil && !c.inState {
		c.warn(c.name() + " passed on its retcode, which was all the evidence")
	}
	return reason
}

// byShape judges the return of an unknown function by the shapes that only one row has.
func byShape(c call, v wire.Value) *ci.Reason {
	has := func(keys ...string) bool {
		return v.IsObject() && !slices.ContainsFunc(keys, func(key string) bool { return !v.Get(key).Exists() })
	}
	switch {
	case c.runner && unavailableText.MatchString(v.Str):
		return calledFunction(c, v)
	case c.runner && len(falseKeys(v)) > 0 && onlyFlags(v): // of mine.update, git_pillar.update or jobs.exit_success
		return trueForEach(c, v)
	case has("pid", "retcode", "stderr"):
		return commandResult(c, v)
	case has("error", "status") && strings.HasPrefix(v.Get("error").Str, "HTTP "):
		return httpResponse(c, v)
	case summaryOf(v).Exists():
		return testSummary(c, v)
	}
	return c.timedOut(v.Str)
}

func onlyFlags(v wire.Value) bool {
	for _, value := range v.ForEach {
		if !value.IsBool() && value.Type != gjson.Null {
			return false
		}
	}
	return true
}
