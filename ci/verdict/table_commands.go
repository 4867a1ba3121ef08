package verdict

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The table's rows for the cmd module. Salt makes a command's exit code the retcode, except when it
// kills the command at its timeout or cannot fetch a script. It has already turned each of
// success_retcodes into 0, so an exit code that still shows is not one of them.

var (
	timeoutText = regexp.MustCompile(`^(?s)(.+) : Timed out after ([0-9.e-]+|True) seconds$`)
	punctuation = regexp.MustCompile(`[^\pL\pN]`)
	// pythonEscape is how a list's repr writes a backslash or a character that cannot be printed.
	pythonEscape = regexp.MustCompile(`\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})`)
)

// terminalTimeout begins the standard error of a command that Salt killed with use_vt. It has no exit code.
const terminalTimeout = "SALT: Timeout after "

// timedOut knows the text that Salt puts in place of a killed command's output: "COMMAND : Timed
// out after N seconds". A command may print such words itself, so they must fit this very call.
func (c call) timedOut(output string) *ci.Reason {
	if !strings.HasSuffix(output, " seconds") {
		return nil
	}
	match := timeoutText.FindStringSubmatch(output)
	if match == nil {
		return nil
	}
	seconds, _ := strconv.ParseFloat(strings.Replace(match[2], "True", "1", 1), 64)
	if c.tookMS > 0 && c.tookMS < seconds*1000 {
		return nil // the call ended sooner than that
	}
	if c.args.known && (!c.hasTimeout(seconds) || !c.isCommand(match[1])) {
		return nil // the words are about another timeout, or another command
	}
	return c.failed("was killed by its timeout: %s", output)
}

func (c call) hasTimeout(seconds float64) bool {
	return c.args.keywords["timeout"].Float() == seconds ||
		slices.ContainsFunc(c.args.positional, func(arg wire.Value) bool { return arg.Float() == seconds })
}

// isCommand compares letters and digits only: Salt may have split the command into a list, or
// quoted it for chroot, su or a Windows shell.
func (c call) isCommand(quoted string) bool {
	command := wire.Text(c.args.get(0, "cmd"))
	switch {
	case strings.HasPrefix(c.function, "cmd.script") || strings.HasPrefix(c.function, "cmd.exec_code"):
		return strings.Contains(quoted, "__salt.tmp.") // the name of Salt's copy of the code
	case c.function == "cmd.run_chroot":
		command = wire.Text(c.args.get(1, "cmd"))
	}
	if c.args.on("template") {
		command, _, _ = strings.Cut(command, "{")
		command, _, _ = strings.Cut(command, "$")
	} else if !c.args.on("runas") && strings.Count(quoted, "\n") > strings.Count(command, "\n") {
		return false
	}
	letters := punctuation.ReplaceAllString(command, "")
	return slices.ContainsFunc([]string{quoted, pythonEscape.ReplaceAllString(quoted, "")}, func(text string) bool {
		return strings.Contains(punctuation.ReplaceAllString(text, ""), letters)
	})
}

// mayHaveTimedOut is for a return that is the same whether or not the command was killed.
func (c call) mayHaveTimedOut(remedy string) *ci.Reason {
	if !c.args.on("timeout") {
		return nil
	}
	return ci.CodeUnverified.Because("%s gives this same return when its timeout kills the command, so it proves nothing. %s, or set allow.unverified.",
		c.name(), remedy)
}

func commandOutput(c call, v wire.Value) *ci.Reason {
	if c.inState {
		c.warn("module.run drops the exit code of " + c.function + ": call cmd.run_all, or use the cmd.run state")
	}
	if c.args.on("hide_output") || c.args.on("use_vt") && c.args.on("ignore_retcode") {
		return c.mayHaveTimedOut("Call cmd.run_all")
	}
	return c.timedOut(v.Str)
}

// commandWithoutOutput is for the functions that drop standard output, and Salt's text with it.
func commandWithoutOutput(c call, v wire.Value) *ci.Reason {
	if isEmpty(v) || c.args.on("use_vt") && strings.HasPrefix(v.Str, terminalTimeout) {
		return c.mayHaveTimedOut("Call cmd.run_all or cmd.powershell_all")
	}
	return nil
}

func commandResult(c call, v wire.Value) *ci.Reason {
	exit, stdout := v.Get("retcode"), v.Get("stdout").Str
	switch {
	case v.Get("cache_error").Bool():
		return c.failed("could not fetch or render its script (cache_error), so nothing ran.")
	case !v.IsObject() || !exit.Exists():
		return c.failed("gave no exit code, so the command did not start. See the minion's log: %s", wire.Text(v))
	case exit.Raw == "0" || c.args.on("bg"):
		return nil
	case exit.Raw == "1" && c.timedOut(stdout) != nil:
		return c.timedOut(stdout)
	case exit.Raw == "null" && strings.HasPrefix(v.Get("stderr").Str, terminalTimeout):
		return c.failed("was killed by its timeout: %s", strings.TrimSpace(v.Get("stderr").Str))
	case !c.args.on("ignore_retcode"):
		return c.failed("failed, exit %s: %s", exit.Raw, cmp.Or(v.Get("stderr").Str, stdout, "no output"))
	case (exit.Raw == "1" || exit.Raw == "null") && c.args.on("hide_output"):
		return c.mayHaveTimedOut("Leave out hide_output or ignore_retcode")
	}
	return nil
}

func commandExitCode(c call, v wire.Value) *ci.Reason {
	switch {
	case v.Raw == "0" || c.args.on("bg"):
		return nil
	case v.Raw == "1" && c.args.on("ignore_retcode"):
		return c.mayHaveTimedOut("Call cmd.run_all or cmd.script")
	case v.Type == gjson.Number && c.args.on("ignore_retcode"):
		return nil
	case v.Raw == "1" && !c.codeLost:
		return c.failed("returned exit code 1, which Salt also gives for a command that timed out or a script that it could not fetch.")
	}
	return c.failed("returned exit code %s.", v.Raw)
}
