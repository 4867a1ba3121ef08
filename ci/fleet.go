package ci

import "time"

// FleetCause is one failure, with the minions that have it.
type FleetCause struct {
	SLS     string    `json:"sls"`             // or, where no SLS is known, the work: "highstate"
	State   string    `json:"state,omitempty"` // the id of the state that failed, if one did
	Reason  Reason    `json:"reason"`          // on one of the minions
	Since   time.Time `json:"since"`           // when the first of them began to fail
	Count   int       `json:"count"`
	Minions []string  `json:"minions"` // in a FleetChange, only the first 100
}

// FleetChange is what one notification says of the fleet. One of the two lists may be empty.
type FleetChange struct {
	Failing   []FleetCause `json:"failing"`   // causes that are new, or on other minions than was last told
	Recovered []FleetCause `json:"recovered"` // causes that no minion has any more, as they were last told
}
