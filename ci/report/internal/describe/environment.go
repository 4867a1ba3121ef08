package describe

import (
	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
)

// FleetEnvironment gives the label of a fleet, whose minions all come from one service.
func FleetEnvironment(minions []ci.FleetMinion) string {
	if len(minions) == 0 {
		return ""
	}
	return minions[0].Environment
}

// EnvironmentTag is "[production]", or "" if the service has no environment.
func EnvironmentTag(environment string) string {
	if environment == "" {
		return ""
	}
	return "[" + clean.Short(environment) + "]"
}

// InEnvironment is " in production", or "". quote makes the label safe for the format.
func InEnvironment(environment string, quote func(string) string) string {
	if environment == "" {
		return ""
	}
	return " in " + quote(environment)
}
