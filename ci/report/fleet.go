package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// maxRetry keeps the retry line well within what a shell takes as one argument.
const maxRetry = 30_000

// notRetryable are the failures that a second try would not mend, or might make worse. A silent
// minion may still run the first try.
var notRetryable = []ci.Code{ci.CodeUnverified, ci.CodeOutcomeUnknown, ci.CodeSilent, ci.CodeDuplicateID, ci.CodeChanged, ci.CodeNotIdempotent}

// list is a remark, and the minions that it is about.
type list struct {
	Label   string
	Minions []string
}

func (p *part) minionsWhere(keep func(ci.Minion) bool) (ids []string) {
	for _, m := range p.Minions {
		if keep(m) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// Tally counts the minions by what became of them.
func (p *part) Tally() string { return tally(p.Outcome, p.Request) }

// Verdict is the line that ends a report.
func (p *part) Verdict() string { return verdictLine(p.Outcome, p.Request) + p.finallyNote }

// Retry gives the client's flags for the minions that still need the work. It advises nothing
// where the work may have been done, or may be going on: after an error, a cancel or a lost return.
// Nor does it where a narrower target would only get round one of the request's checks.
func (p *part) Retry() string {
	ids := p.minionsWhere(func(m ci.Minion) bool {
		return m.Status != ci.Passed && !m.Tolerated && (m.Reason == nil || !slices.Contains(notRetryable, m.Reason.Code))
	})
	if len(ids) == 0 || p.IsFinally || p.Status != ci.Failed || !p.Request.Kind.Targeted() || p.neverBegan() {
		return ""
	}
	target := strings.Join(ids, ",")
	// A list that cannot be printed exactly would retry other minions than it claims to.
	if len(target) > maxRetry || escapeCILog(inline(target)) != target || strings.Count(target, ",") >= len(ids) {
		return ""
	}
	if strings.HasPrefix(target, "-") {
		return "--target-type list --target=" + shellWord(target)
	}
	return "--target-type list --target " + shellWord(target)
}

// Allowances names each loosening of the verdict, and what it let through.
func (p *part) Allowances() (all []list) {
	allow := p.Request.Allow
	add := func(label string, ids []string) {
		if len(ids) == 0 {
			label += ": nothing tolerated"
		} else {
			label += fmt.Sprintf(": tolerated %d", len(ids))
		}
		all = append(all, list{label, ids})
	}
	mayBeMissing := ci.CompileGlobs(allow.Missing)
	missing := func(m ci.Minion) bool { return statusOf(m) == ci.NoReturn && mayBeMissing.Match(m.ID) }
	unverified := func(m ci.Minion) bool { return allow.Unverified && statusOf(m) == ci.Unverified }
	if len(allow.Missing) > 0 {
		add("allow.missing "+some(allow.Missing, 10, ",", short), p.minionsWhere(func(m ci.Minion) bool { return m.Tolerated && missing(m) }))
	}
	if allow.Failures.N > 0 {
		label := "allow.failures " + allow.Failures.String()
		failures := p.minionsWhere(func(m ci.Minion) bool { return !m.Tolerated && (m.Status == ci.Failed || statusOf(m) == ci.NoReturn) })
		if most := allow.Failures.Of(len(p.Minions)); len(failures) > most && len(p.Steps) == 0 && !p.neverBegan() {
			all = append(all, list{Label: fmt.Sprintf("%s: exceeded, %d did not pass and it allows %d", label, len(failures), most)})
		} else {
			add(label, p.minionsWhere(func(m ci.Minion) bool { return m.Tolerated && !missing(m) && !unverified(m) }))
		}
	}
	if allow.Empty {
		all = append(all, list{Label: "allow.empty: no minions, or no states, may pass"})
	}
	if allow.FalseReturn {
		all = append(all, list{Label: "allow.false_return: a function may return false"})
	}
	if allow.Unverified {
		var steps []int
		for _, s := range p.Steps {
			if s.Tolerated {
				steps = append(steps, s.Number)
			}
		}
		if len(steps) > 0 {
			all = append(all, list{Label: "allow.unverified: tolerated " + Cause{Steps: steps}.Where()})
		} else {
			add("allow.unverified", p.minionsWhere(func(m ci.Minion) bool { return m.Tolerated && unverified(m) }))
		}
	}
	return all
}

// Reach says how far a rollout that did not pass got, and who was left out of any run.
func (p *part) Reach() (all []list) {
	if len(p.Stages) > 0 && p.Status != ci.Passed && p.Status.Finished() {
		stopped := slices.IndexFunc(p.Stages, func(s ci.Stage) bool { return s.Status == ci.NotRun || s.Status == ci.Pending })
		switch {
		case stopped > 0 && p.Stages[stopped-1].Status != ci.Passed:
			all = append(all, list{Label: "The rollout stopped at " + p.Stages[stopped-1].Name + "."})
		case stopped >= 0:
			all = append(all, list{Label: "The rollout stopped before " + p.Stages[stopped].Name + "."})
		}
		switch {
		case p.Request.DryRun() || len(p.Steps) > 0:
		case p.neverBegan():
			all = append(all, list{Label: "Nothing was changed."})
		case len(p.Applied) == 0:
			all = append(all, list{Label: "No minion is known to have the new state."})
		default:
			all = append(all, list{fmt.Sprintf("New state on %d", len(p.Applied)), p.Applied})
		}
	}
	if ids := p.minionsWhere(func(m ci.Minion) bool { return m.Status == ci.NotRun }); len(ids) > 0 {
		all = append(all, list{fmt.Sprintf("Not run on %d", len(ids)), ids})
	}
	return all
}

// neverBegan reports whether a rollout ended before its first wave.
func (p *part) neverBegan() bool {
	return len(p.Stages) > 0 && !slices.ContainsFunc(p.Stages, func(s ci.Stage) bool {
		return s.Name != ci.StageRequireUp && s.Name != ci.StageRefresh && s.Status != ci.NotRun
	})
}

// Unchanged gives the minions for which a dry run plans nothing.
func (p *part) Unchanged() []string {
	return p.minionsWhere(func(m ci.Minion) bool {
		return p.Request.DryRun() && m.Status == ci.Passed && m.Counts.Changed == 0
	})
}

// FoldedStages gives the stages, with a long rollout's like waves as one.
func (p *part) FoldedStages() (folded []ci.Stage) {
	var first string
	for i, s := range p.Stages {
		number, isWave := strings.CutPrefix(s.Name, "wave ")
		if _, err := strconv.Atoi(number); err != nil || !isWave || len(p.Stages) <= 12 {
			first = ""
		} else if first != "" && p.Stages[i-1].Status == s.Status {
			last := &folded[len(folded)-1]
			last.Name, last.Minions = "waves "+first+"-"+number, last.Minions+s.Minions
			continue
		} else {
			first = number
		}
		folded = append(folded, s)
	}
	return folded
}
