package ci

import "fmt"

// Progress says how far one minion has got with its states. It is never evidence for a verdict.
// Salt tells of a state when it has ended, so the one that is running is not known.
type Progress struct {
	Minion string `json:"minion"`
	Done   int    `json:"done"`
	Total  int    `json:"total"`
	// ID is the last state that finished. It is empty where a later state could show it to hold a secret.
	ID  string `json:"id,omitempty"`
	SLS string `json:"sls,omitempty"`
}

// String leaves the minion out: "3/7  last finished: migrate".
func (p Progress) String() string {
	count := fmt.Sprintf("%d/%d", p.Done, p.Total)
	switch {
	case p.ID != "":
		return count + "  last finished: " + p.ID
	case p.SLS != "":
		return count + "  last finished: a state of " + p.SLS
	}
	return count
}
