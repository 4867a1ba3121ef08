package checkpoint

import (
	"errors"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// Format 1 has no version. These types must not change.

type plan1 struct {
	Finally  bool       `json:"Finally"`
	Deadline time.Time  `json:"Deadline"` // zero, beside stages, means timed out
	Fleet    []string   `json:"Fleet"`
	Stages   []stage1   `json:"Stages"`
	Status   ci.Status  `json:"Status"`
	Reason   *ci.Reason `json:"Reason"`
}

type stage1 struct {
	Name      string     `json:"Name"`
	Kind      string     `json:"Kind"`
	Minions   []string   `json:"Minions"`
	Status    ci.Status  `json:"Status"`
	Reason    *ci.Reason `json:"Reason"`
	Sent      *publish1  `json:"Sent"`
	BusyUntil time.Time  `json:"BusyUntil"`
	EndedAt   time.Time  `json:"EndedAt"`
}

type publish1 struct {
	JID       string     `json:"JID"`
	To        []string   `json:"To"`
	Confirmed bool       `json:"Confirmed"`
	Expected  []string   `json:"Expected"`
	RunnerJID string     `json:"RunnerJID"`
	Fenced    *ci.Reason `json:"Fenced"`
}

func decodeFormat1(data []byte) (Run, error) {
	var old struct {
		Work    *plan1 `json:"Work"`
		Finally *plan1 `json:"Finally"`
	}
	if err := decodeStrictly(data, &old); err != nil {
		return Run{}, err
	}
	if old.Work == nil || old.Finally == nil {
		return Run{}, errors.New("it holds no plans")
	}
	return Run{Version: Version, Work: old.Work.upgrade(), Finally: old.Finally.upgrade()}, nil
}

func (old plan1) upgrade() Plan {
	p := Plan{
		Deadline: old.Deadline, TimedOut: old.Stages != nil && old.Deadline.IsZero(),
		Fleet: old.Fleet, Status: old.Status, Reason: old.Reason,
	}
	for _, s := range old.Stages {
		stage := &Stage{
			Name: s.Name, Kind: s.Kind, Minions: s.Minions, Status: s.Status, Reason: s.Reason, BusyUntil: s.BusyUntil, EndedAt: s.EndedAt,
		}
		if sent := s.Sent; sent != nil {
			stage.Sent = &Publish{
				JID: sent.JID, To: sent.To, Confirmed: sent.Confirmed, Expected: sent.Expected, RunnerJID: sent.RunnerJID, Abandoned: sent.Fenced,
			}
		}
		p.Stages = append(p.Stages, stage)
	}
	return p
}
