package describe

import (
	"cmp"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// Code says in a line which code a run was given: its saltenv, its commit, and whether files were
// proved. quote makes the caller's words safe for the format.
func Code(run ci.Run, quote func(string) string) string {
	req := run.Request
	saltenv := "Saltenv not set (base by default)"
	switch name := saltenvOf(req); {
	case name != "":
		saltenv = "Saltenv " + quote(clean.Short(name))
	case req.Source.Commit == "" && len(req.Expect.Files) == 0 && run.ID == "":
		return "" // saved output, or a run that never started
	case req.Kind == ci.KindJob:
		saltenv = "Saltenv not known"
	}
	proved, proof := filesProof(run)
	switch {
	case req.Source.Commit == "":
		return saltenv + ", no commit named. " + proof + "."
	case proved:
		proof += "; the rest of the commit is the caller's word."
	default:
		proof += ", so the commit is only the caller's word."
	}
	return saltenv + ", commit " + quote(clean.Short(req.Source.Commit)) + ". " + proof
}

// saltenvOf also looks among a function's arguments.
func saltenvOf(req ci.Request) string {
	name, _ := req.Kwargs["saltenv"].(string)
	for _, arg := range req.Args {
		if text, _ := arg.(string); strings.HasPrefix(text, "saltenv=") {
			name = strings.TrimPrefix(text, "saltenv=")
		}
	}
	return cmp.Or(req.Saltenv, name)
}

// filesProof says what the checks of expect.files showed. The files are proved if every check that
// began has passed, and one has followed the last work that began.
func filesProof(run ci.Run) (proved bool, proof string) {
	if len(run.Request.Expect.Files) == 0 {
		return false, "No files were proved"
	}
	var before, failed, broken bool
	for _, s := range run.Stages {
		switch {
		case s.Rollback || s.Finally || s.Status == ci.Pending || s.Status == ci.NotRun:
		case s.Kind == "":
			proved = false
		case s.Kind != ci.StageFiles && s.Kind != ci.StageFilesAfter:
		case s.Status != ci.Passed:
			failed, broken = failed || s.Status == ci.Failed, true
		case s.Kind == ci.StageFiles:
			before = true
		default:
			proved = before
		}
	}
	files := words.Plural(len(run.Request.Expect.Files), "listed file")
	switch {
	case !run.Status.Finished():
		return false, "The proof of " + files + " is not complete yet"
	case proved && !broken:
		return true, "Proved before and after the work: " + files
	case failed:
		return false, "The proof of " + files + " failed"
	}
	return false, "The proof of " + files + " was not completed"
}
