package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/saltproof/saltproof/ci"
)

// amendment is a stage that has changed since the checkpoint was stored whole. A rollout has a stage
// for each wave, so storing them all for each would take the square of its length.
type amendment struct {
	Finally bool   `json:"finally"`
	Index   int    `json:"index"`
	Stage   *Stage `json:"stage"`
}

func (a amendment) number() int {
	if a.Finally {
		return 2*a.Index + 1
	}
	return 2 * a.Index
}

func (r *Run) plan(finally bool) *Plan {
	if finally {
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
		stages := r.plan(a.Finally).Stages
		if a.Index < 0 || a.Index >= len(stages) {
			return fmt.Errorf("its checkpoint cannot be read: it has no stage %d", a.Index+1)
		}
		stages[a.Index] = a.Stage
	}
	if err := errors.Join(r.Work.check(), r.Finally.check()); err != nil {
		return fmt.Errorf("its checkpoint cannot be read: %w", err)
	}
	return nil
}

// Writer says what must be stored of a checkpoint that changes. It relies on the order of a plan:
// the fleet is fixed with the stages, stages begin one after the other, and one that has ended changes no more.
type Writer struct {
	head   []byte       // all but the fleets and the stages
	ended  map[bool]int // for each plan, how many stages were stored as ended
	stored map[int][]byte
}

// Changes gives the whole checkpoint, or amendments by number, or neither. They must be stored
// before it is called again.
func (w *Writer) Changes(r *Run) (whole []byte, amendments map[int][]byte, err error) {
	head, err := json.Marshal([]any{r.Secrets, r.Work.head(), len(r.Work.Stages), r.Finally.head(), len(r.Finally.Stages)})
	if err != nil {
		return nil, nil, err
	}
	isWhole := !bytes.Equal(head, w.head)
	if isWhole {
		*w = Writer{head: head, ended: map[bool]int{}}
	}
	amendments, current := map[int][]byte{}, map[int][]byte{}
	for _, finally := range []bool{false, true} {
		stages := r.plan(finally).Stages
		for i := w.ended[finally]; i < len(stages) && stages[i].Status != ci.Pending; i++ {
			a := amendment{finally, i, stages[i]}
			record, err := json.Marshal(a)
			if err != nil {
				return nil, nil, err
			}
			if !bytes.Equal(record, w.stored[a.number()]) {
				amendments[a.number()] = record
			}
			if i == w.ended[finally] && a.Stage.Status.Finished() {
				w.ended[finally]++
			} else {
				current[a.number()] = record
			}
		}
	}
	if w.stored = current; isWhole {
		whole, err = r.Encode()
		return whole, nil, err
	}
	return nil, amendments, nil
}

func (p Plan) head() Plan {
	p.Fleet, p.Stages = nil, nil
	return p
}
