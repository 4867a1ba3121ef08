package summary

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
)

// notRetryable are the failures that a second try would not mend, or might make worse.
var notRetryable = []ci.Code{ci.CodeUnverified, ci.CodeOutcomeUnknown, ci.CodeChanged, ci.CodeNotIdempotent, ci.CodeNotTargeted}

// Retry gives the client's flag that runs the work again where it did not pass. It advises that only
// if it is right for each of those minions, and so not where the work may be going on, or after an
// error or a cancel. Where nothing was begun, the same request does as well. No caller has the request of a push.
func (p *Part) Retry() string {
	if p.run == nil || p.run.ID == "" || p.run.Push != nil || p.Status != ci.Failed || !p.Request.Kind.Targeted() || p.neverBegan() {
		return ""
	}
	needed := slices.DeleteFunc(slices.Clone(p.Minions), func(m ci.Minion) bool { return m.Status == ci.Passed || m.Tolerated })
	unfit := func(m ci.Minion) bool {
		return m.Assessed().MayBeWorking || slices.Contains(notRetryable, m.ReasonCode())
	}
	if len(needed) == 0 && p.run.Rollback == nil || slices.ContainsFunc(needed, unfit) ||
		p.run.Rollback != nil && (p.run.Rollback.Status == ci.Error || slices.ContainsFunc(p.run.Rollback.Minions, unfit)) {
		return ""
	}
	if p.run.Direct {
		return p.retarget(needed)
	}
	return "--retry-of " + clean.Short(p.run.ID)
}

// maxRetargeted keeps the list to what a person will read before they paste it.
const maxRetargeted = 20

// plainID needs no quotes in a shell. A minion chooses its own id.
var plainID = regexp.MustCompile(`^\w[\w.-]{0,99}$`)

// retarget gives the flags that aim the same request at the minions that need it again, for a run that no service
// keeps. It gives none where the request says something of the whole fleet, or where a rollback has undone passes.
func (p *Part) retarget(needed []ci.Minion) string {
	expect := p.Request.Expect
	if p.run.Rollback != nil || len(needed) > maxRetargeted || len(expect.Minions) > 0 || expect.MinMinions > 0 || p.Request.Subset != (ci.Amount{}) {
		return ""
	}
	ids := make([]string, len(needed))
	for i, m := range needed {
		if ids[i] = m.ID; !plainID.MatchString(m.ID) {
			return ""
		}
	}
	return "--target-type list --target " + strings.Join(ids, ",")
}
