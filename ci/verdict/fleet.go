package verdict

import (
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// Fleet gives the verdict on a job from the verdicts on its minions. It adds those that the
// request names and that are not among them.
func Fleet(req ci.Request, minions []ci.Minion) ci.Outcome {
	minions = withExpected(req, minions)
	failed, unknown := tolerate(req, minions)
	o := ci.Outcome{Minions: minions, Summary: ci.Summarize(minions), Steps: []ci.Step{}, Warnings: []string{}}
	switch {
	case len(failed) > 0:
		o.End(ci.Failed, ci.CodeMinionsFailed.SummingUp("%d of %d minions did not pass: %s. On %s: %s",
			len(failed), len(minions), nameSome(idsOf(failed)), failed[0].ID, messageOf(failed[0].Reason)))
	case len(unknown) > 0:
		o.End(ci.Error, unknown[0].Reason.Code.SummingUp("The outcome on %s is unknown. %s", nameSome(idsOf(unknown)), messageOf(unknown[0].Reason)))
	case len(minions) == 0 && !req.Allow.Empty:
		o.End(ci.Failed, noMinions(req))
	case nonePassed(req, o) != nil:
		o.End(ci.Failed, nonePassed(req, o))
	case tooFew(req, o.Summary) != nil:
		o.End(ci.Failed, tooFew(req, o.Summary))
	default:
		o.End(ci.Passed, nil)
	}
	return o
}

// Hoped gives the verdict if every pending minion were to pass. A rollout goes on only while it passes.
func Hoped(req ci.Request, minions []ci.Minion) ci.Outcome {
	hoped := slices.Clone(minions)
	for i := range hoped {
		if hoped[i].Status == ci.Pending {
			hoped[i].Status = ci.Passed
		}
	}
	return Fleet(req, hoped)
}

func noMinions(req ci.Request) *ci.Reason {
	if req.Target == "" {
		return ci.CodeNoMinions.Because("No minion took part, so nothing was proved.")
	}
	return ci.CodeNoMinions.Because("No minion matches the target %s. Check it, or set allow.empty if that is intended.", req.Target)
}

func nonePassed(req ci.Request, o ci.Outcome) *ci.Reason {
	if o.Summary.Passed > 0 || req.Allow.Empty || slices.ContainsFunc(o.Minions, isUnverified) {
		return nil
	}
	return ci.CodeNoMinions.Because("Every minion was tolerated and none passed, so nothing was proved. If that is intended, set allow.empty.")
}

func tooFew(req ci.Request, s ci.Summary) *ci.Reason {
	if took := s.Passed + s.Failed; took < req.Expect.MinMinions {
		return ci.CodeTooFewMinions.Because("Only %d minions took part, and expect.min_minions asks for %d.", took, req.Expect.MinMinions)
	}
	return nil
}

// withExpected gives a sorted copy, with a verdict for each minion that the request names and the list lacks.
func withExpected(req ci.Request, minions []ci.Minion) []ci.Minion {
	all := append([]ci.Minion{}, minions...)
	present := make(map[string]bool, len(all))
	for _, m := range all {
		present[m.ID] = true
	}
	add := func(r ci.Result) {
		if !present[r.ID] {
			present[r.ID] = true
			all = append(all, r.Minion)
		}
	}
	if req.Subset == (ci.Amount{}) {
		for _, id := range req.Listed() {
			add(Unknown(id))
		}
	}
	for _, id := range req.Expect.Minions {
		add(Absent(id, ci.CodeNotTargeted.Because("It is in expect.minions, but the work never reached it: check the target, and that its key is accepted.")))
	}
	slices.SortFunc(all, func(a, b ci.Minion) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// MarkTolerated marks the minions that the request would let through if no more were to fail.
func MarkTolerated(req ci.Request, minions []ci.Minion) { tolerate(req, minions) }

// tolerate marks the minions that the request lets through, and gives the rest of those that did
// not pass: the ones that failed, and the ones whose outcome could not be learnt.
func tolerate(req ci.Request, minions []ci.Minion) (failed, unknown []ci.Minion) {
	var failures []*ci.Minion
	var neverTolerated []ci.Minion
	mayBeMissing := ci.CompileGlobs(req.Allow.Missing)
	for i := range minions {
		switch m := &minions[i]; {
		case m.Status == ci.Passed || m.Tolerated:
		case isUnverified(*m) && req.Allow.Unverified:
			m.Tolerate(ci.ToleranceUnverified)
		case isUnverified(*m) || m.ReasonCode() == ci.CodeOutcomeUnknown:
			unknown = append(unknown, *m)
		case m.Status == ci.NoReturn && mayBeMissing.Match(m.ID) && m.ReasonCode() != ci.CodeTimeout: // one that is slow is not missing
			m.Tolerate(ci.ToleranceMissing)
		case m.Status == ci.Failed && m.ReasonCode() != ci.CodeNotChecked || m.Status == ci.NoReturn:
			failures = append(failures, m)
		default:
			neverTolerated = append(neverTolerated, *m)
		}
	}
	within := len(failures) <= req.Allow.Failures.Of(len(minions))
	for _, m := range failures {
		if within {
			m.Tolerate(ci.ToleranceFailures)
		} else {
			failed = append(failed, *m)
		}
	}
	return append(failed, neverTolerated...), unknown
}

func isUnverified(m ci.Minion) bool { return m.ReasonCode() == ci.CodeUnverified }

func messageOf(reason *ci.Reason) string {
	if reason == nil {
		return "It has not finished."
	}
	return reason.Message
}
