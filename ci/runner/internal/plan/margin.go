package plan

import "github.com/saltproof/saltproof/ci"

// margin is how many more failures it would take, at the least, for a rollout to stop. While it is
// above zero, a wave needs no look at the whole fleet. The plan's verdict never rests on it.
type margin int

// marginOf gives the margin of what verdict.Hoped gave for the work.
func marginOf(req ci.Request, hoped ci.Outcome) margin {
	if !hoped.Passed {
		return 0
	}
	tolerated, mustPass := hoped.Summary.Total-hoped.Summary.Passed, max(req.Expect.MinMinions, 1)
	return margin(1 + max(0, min(req.Allow.Failures.Of(hoped.Summary.Total)-tolerated, hoped.Summary.Passed-mustPass)))
}

// spend lowers the margin by what a verdict on a minion costs.
func (g *margin) spend(m ci.Minion) {
	switch {
	case m.Status == ci.Passed || m.Status == ci.Pending:
	case (m.Status == ci.Failed || m.Status == ci.NoReturn) && m.Reason != nil && m.Reason.Code != ci.CodeUnverified && m.Reason.Code != ci.CodeOutcomeUnknown:
		*g--
	default: // allow.failures does not cover it
		*g = 0
	}
}
