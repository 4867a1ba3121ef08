package report

import (
	"regexp"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// maxRetargeted keeps the list to what a person will read before they paste it.
const maxRetargeted = 20

// plainID needs no quotes in a shell. A minion chooses its own id.
var plainID = regexp.MustCompile(`^\w[\w.-]{0,99}$`)

// retarget gives the flags that aim the same request at the minions that need it again, for a run that no service
// keeps. It gives none where the request says something of the whole fleet, or where a rollback has undone passes.
func (p *part) retarget(needed []ci.Minion) string {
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
