package machine

import (
	"time"

	"github.com/saltproof/saltproof/ci"
)

const (
	// A run's items are its minions, stages and steps. It is written once it has one change for each itemsPerChange of them.
	itemsPerChange = 20
	// stalePerItem is how long the stored run may be behind, for each of its items.
	stalePerItem = time.Millisecond
)

// pacing says which saves include the run itself. The run lists every minion, stage and step, so
// writing it for each change would take the square of its size. Results, events and the checkpoint
// do not wait for it.
type pacing struct {
	extraItems int // see Config.AsIfLarge

	urgent    bool // the run holds something that a later owner could not work out again, or that callers wait for
	changes   int  // since it was written
	size      int  // its items, when it was written
	writtenAt time.Time
}

func (p *pacing) isDue(now time.Time) bool {
	return p.urgent || p.changes*itemsPerChange >= p.size || now.Sub(p.writtenAt) >= time.Duration(p.size)*stalePerItem
}

func (p *pacing) noteWritten(run *ci.Run, now time.Time) {
	size := p.extraItems + len(run.Stages) + sizeOf(&run.Outcome) + sizeOf(run.Rollback) + sizeOf(run.Finally)
	*p = pacing{extraItems: p.extraItems, size: size, writtenAt: now}
}

func sizeOf(o *ci.Outcome) (size int) {
	if o == nil {
		return 0
	}
	for _, step := range o.Steps {
		size += 1 + step.Summary.Total
	}
	return size + len(o.Minions)
}
