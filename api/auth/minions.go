package auth

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// Limited reports whether the caller is held to some of the minions. If so, a target must be
// resolved, passed to MayReach, and then replaced by that very list.
func (id Identity) Limited() bool { return !id.admin && !slices.Contains(id.allow.Minions, "*") }

// Reaches reports whether a minion is within the limit. An id with a comma never is: in a list
// target it would read as two others.
func (id Identity) Reaches(minion string) bool {
	return !id.Limited() || !strings.Contains(minion, ",") && id.minions.Match(minion)
}

// MayReach checks what a target resolved to. The refusal neither names nor counts the minions
// beyond the limit, which are another team's.
func (id Identity) MayReach(field string, minions []string) error {
	if slices.ContainsFunc(minions, func(minion string) bool { return !id.Reaches(minion) }) {
		return id.refuse("minions", field, "use this target: it may reach minions other than %s", strings.Join(id.allow.Minions, ", "))
	}
	return nil
}

// MayPing checks a request to see which minions are up. The answer is to hold only those that it Reaches.
func (id Identity) MayPing(req ci.Request) error {
	if err := id.checkNotOneRun(); err != nil || id.admin {
		return err
	}
	if refusal := id.checkTarget(req); refusal != nil {
		return refusal
	}
	return nil
}

// pillarWord is a pillar matcher in a compound target, which may name its own delimiter: I|@a|b.
var pillarWord = regexp.MustCompile(`[IJ].?@`)

// checkTarget refuses what can be refused without asking Salt.
func (id Identity) checkTarget(req ci.Request) *Refusal {
	if !req.Kind.Targeted() {
		return nil
	}
	if len(id.allow.Minions) == 0 {
		return id.refuse("minions", "target", "reach any minion")
	}
	byPillar := strings.Contains(req.TargetType, "pillar") || req.TargetType == "compound" && pillarWord.MatchString(req.Target)
	if byPillar && !id.allow.PillarTargets {
		return id.refuse("pillar_targets", "target", "target by pillar")
	}
	for _, minion := range req.Listed() {
		if !id.Reaches(minion) {
			return id.refuse("minions", "target", "reach the minion %q", minion)
		}
	}
	for _, minion := range req.Expect.Minions {
		if !id.Reaches(minion) {
			return id.refuse("minions", "expect.minions", "reach the minion %q", minion)
		}
	}
	return nil
}
