package runner

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// needsFleet reports whether the minions must be known before the first stage.
func needsFleet(req ci.Request) bool {
	var none ci.Amount
	return req.Kind.Targeted() && (req.Batch != none || req.Canary != none || req.Subset != none || req.RequireUp || req.Refresh)
}

// chooseFleet puts the minions in a stable order and applies subset, which keeps the expected ones.
func chooseFleet(req ci.Request, minions []string) []string {
	fleet := append([]string{}, minions...)
	slices.Sort(fleet)
	fleet = slices.Compact(fleet)
	if req.Subset == (ci.Amount{}) {
		return fleet
	}
	unexpected := func(id string) bool { return !slices.Contains(req.Expect.Minions, id) }
	expected := slices.DeleteFunc(slices.Clone(fleet), unexpected)
	rest := slices.DeleteFunc(fleet, func(id string) bool { return !unexpected(id) })
	chosen := append(expected, rest...)[:size(req.Subset, len(expected)+len(rest))]
	slices.Sort(chosen)
	return chosen
}

// size is at least one minion, and at most all of them.
func size(amount ci.Amount, total int) int { return min(max(amount.Of(total), 1), total) }

// layOut gives a request's stages. With a nil fleet, the work goes to the request's own target.
func layOut(req ci.Request, fleet []string) []*stage {
	var stages []*stage
	add := func(name, kind string, minions []string) {
		stages = append(stages, &stage{Name: name, Kind: kind, Minions: minions, Status: ci.Pending})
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
		add("canary", work, fleet[:n])
		rest = fleet[n:]
	}
	switch {
	case req.Batch != (ci.Amount{}) && len(fleet) > 0:
		for i, wave := range slices.Collect(slices.Chunk(rest, size(req.Batch, len(fleet)))) {
			add(fmt.Sprintf("wave %d", i+1), work, wave)
		}
	case len(rest) > 0 || len(fleet) == 0:
		add("apply", work, rest)
	}
	if req.CheckIdempotent {
		add(ci.StageIdempotent, ci.StageIdempotent, nil)
	}
	return stages
}
