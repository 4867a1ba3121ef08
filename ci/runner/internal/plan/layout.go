package plan

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
)

// NeedsFleet reports whether the minions must be known before the first stage.
func NeedsFleet(req ci.Request) bool {
	var none ci.Amount
	return req.Kind.Targeted() && (req.Batch != none || req.Canary != none || req.Subset != none || req.RequireUp || req.Refresh)
}

// chooseFleet applies subset, which takes the expected minions first, and puts the rest in a stable
// order. One that may be missing goes last: as a canary it would prove nothing.
func chooseFleet(req ci.Request, minions []string) []string {
	mayBeMissing := ci.CompileGlobs(req.Allow.Missing)
	inOrder := func(ids []string) []string {
		return toFront(sorted(ids), func(id string) bool { return !mayBeMissing.Match(id) })
	}
	fleet := inOrder(minions)
	if req.Subset == (ci.Amount{}) {
		return fleet
	}
	expected := sorted(req.Expect.Minions)
	fleet = toFront(fleet, func(id string) bool {
		_, found := slices.BinarySearch(expected, id)
		return found
	})
	return inOrder(fleet[:size(req.Subset, len(fleet))])
}

// toFront keeps the order otherwise. It never gives nil, which would stand for the whole target.
func toFront(ids []string, first func(string) bool) []string {
	front, back := []string{}, []string{}
	for _, id := range ids {
		if first(id) {
			front = append(front, id)
		} else {
			back = append(back, id)
		}
	}
	return append(front, back...)
}

// size is at least one minion, and at most all of them.
func size(amount ci.Amount, total int) int { return min(max(amount.Of(total), 1), total) }

// layOut gives a request's stages. With a nil fleet, the work goes to the request's own target.
func layOut(req ci.Request, fleet []string) []*checkpoint.Stage {
	var stages []*checkpoint.Stage
	add := func(name, kind string, minions []string) {
		stages = append(stages, &checkpoint.Stage{Name: name, Kind: kind, Minions: minions, Status: ci.Pending})
	}
	if req.RequireUp {
		add(ci.StageRequireUp, ci.StageRequireUp, fleet)
	}
	if req.Refresh {
		add(ci.StageRefresh, ci.StageRefresh, fleet)
	}
	rest := fleet
	if req.Canary != (ci.Amount{}) && len(fleet) > 0 {
		n := size(req.Canary, len(fleet))
		add("canary", Work, fleet[:n])
		rest = fleet[n:]
	}
	switch {
	case req.Batch != (ci.Amount{}) && len(fleet) > 0:
		for i, wave := range slices.Collect(slices.Chunk(rest, size(req.Batch, len(fleet)))) {
			add(fmt.Sprintf("wave %d", i+1), Work, wave)
		}
	case len(rest) > 0 || len(fleet) == 0:
		add("apply", Work, rest)
	}
	if req.CheckIdempotent {
		add(ci.StageIdempotent, ci.StageIdempotent, nil)
	}
	return stages
}
