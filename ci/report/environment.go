package report

import "github.com/saltproof/saltproof/ci"

// environmentOf gives the label of a fleet, whose minions all come from one service.
func environmentOf(minions []ci.FleetMinion) string {
	if len(minions) == 0 {
		return ""
	}
	return minions[0].Environment
}

// environmentTag is "[production]", or "" if the service has no environment.
func environmentTag(environment string) string {
	if environment == "" {
		return ""
	}
	return "[" + short(environment) + "]"
}

// inEnvironment is " in production", or "". quote makes the label safe for the format.
func inEnvironment(environment string, quote func(string) string) string {
	if environment == "" {
		return ""
	}
	return " in " + quote(environment)
}

type properties struct {
	Property struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	} `xml:"property"`
}

// setEnvironment leaves every name alone, since CI systems track history by them. Programs read
// the property, and Jenkins shows the output.
func (s *suite) setEnvironment(environment string) {
	if environment == "" {
		return
	}
	s.Properties = &properties{}
	s.Properties.Property.Name, s.Properties.Property.Value = "environment", short(environment)
	s.Output = "Environment: " + short(environment)
}
