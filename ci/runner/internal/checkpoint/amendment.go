package checkpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// amendment is a stage that has changed since the checkpoint was stored whole. A rollout has a stage
// for each wave, so storing them all for each would take the square of its length.
type amendment struct {
	planID
	Index int    `json:"index"`
	Stage *Stage `json:"stage"`
}

// planID names one of a run's plans.
type planID struct {
	Rollback bool `json:"rollback,omitzero"`
	Finally  bool `json:"finally"`
}

var planIDs = []planID{{}, {Rollback: true}, {Finally: true}}

// number tells the amendments of one Writer apart. A new Writer stores the checkpoint whole first.
func (a amendment) number() int { return len(planIDs)*a.Index + slices.Index(planIDs, a.planID) }

func (r *Run) plan(which planID) *Plan {
	switch {
	case which.Rollback:
		return &r.Rollback
	case which.Finally:
		return &r.Finally
	}
	return &r.Work
}

// Amend applies the amendments that a Writer gave after the whole checkpoint.
func (r *Run) Amend(records [][]byte) error {
	for _, record := range records {
		var a amendment
		if err := decodeStrictly(record, &a); err != nil {
			return fmt.Errorf("its checkpoint cannot be read: %w", err)
		}
		stages := r.plan(a.planID).Stages
		if a.Index < 0 || a.Index >= len(stages) {
			return fmt.Errorf("its checkpoint cannot be read: it has no stage %d", a.Index+1)
		}
		stages[a.Index] = a.Stage
	}
	if err := r.check(); err != nil {
		return fmt.Errorf("its checkpoint cannot be read: %w", err)
	}
	return nil
}

// Writer says what must be stored of a checkpoint that changes. It relies on the order of a plan:
// the fleet is fixed with the stages, stages begin one after the other, and one that has ended changes no more.
type Writer struct {
	head   []byte         // all but the fleets and the stages
	ended  map[planID]int // for each plan, how many stages were stored as ended
	stored map[int][]byte // by number, the unfinished stages as they were last stored
}

// Changes gives the whole checkpoint, or amendments by number, or neither. They must be stored
// before it is called again.
func (w *Writer) Changes(r *Run) (whole []byte, amendments map[int][]byte, err error) {
	heads := []any{r.Secrets}
	for _, which := range planIDs {
		heads = append(heads, r.plan(which).head(), len(r.plan(which).Stages))
	}
	head, err := json.Marshal(heads)
	if err != nil {
		return nil, nil, err
	}
	isWhole := !bytes.Equal(head, w.head)
	if isWhole {
		*w = Writer{head: head, ended: map[planID]int{}}
	}
	amendments, current := map[int][]byte{}, map[int][]byte{}
	for _, which := range planIDs {
		stages := r.plan(which).Stages
		for i := w.ended[which]; i < len(stages) && stages[i].Status != ci.Pending; i++ {
			a := amendment{which, i, stages[i]}
			record, err := json.Marshal(a)
			if err != nil {
				return nil, nil, err
			}
			if !bytes.Equal(record, w.stored[a.number()]) {
				amendments[a.number()] = record
			}
			if i == w.ended[which] && a.Stage.Status.Finished() {
				w.ended[which]++
			} else {
				current[a.number()] = record
			}
		}
	}
	w.stored = current
	if isWhole {
		whole, err = r.Encode()
		return whole, nil, err
	}
	return nil, amendments, nil
}

func (p Plan) head() Plan {
	p.Fleet, p.Stages = nil, nil
	return p
}
