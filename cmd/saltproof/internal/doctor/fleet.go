package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/saltproof/saltproof/saltclient"
)

// listOnly is a target type that masters can match and minions cannot. A job of this type makes
// every syndic list its minions, and runs nowhere.
const listOnly = "compound_pillar_exact"

// syndics gives the ids of the syndics that are up. It says nothing of a master that can have none.
func (e *exam) syndics(ctx context.Context) []string {
	// Only a master with order_masters publishes a job for which it knows no minion.
	_, err := e.salt.Publish(ctx, saltclient.Command{List: []string{nothing}, Function: "saltutil.find_job", Args: []any{nothing}})
	if errors.Is(err, saltclient.ErrNoMatch) {
		return nil
	}
	var job answers
	if err == nil {
		job, err = e.probe(ctx, saltclient.Command{Target: "*", TargetType: listOnly})
	}
	ids := slices.Sorted(maps.Keys(job.below))
	switch {
	case err != nil:
		e.note(warning, "syndics", "could not look for them: %v", err)
	case len(ids) == 0:
		e.note(warning, "syndics", "the master has order_masters, but no syndic listed a minion in %s. The minions below a syndic "+
			"that is down are known to nobody: check that salt-syndic runs, and name them in expect.minions", firstAnswer)
	}
	for _, id := range ids {
		e.note(ok, "syndics", "%s is up, and has the keys of %d", id, len(job.below[id]))
	}
	return ids
}

// duplicateIDs looks for two machines with one id and key, as a cloned disk gives. Both answer every job.
func (e *exam) duplicateIDs(ctx context.Context, first answers) {
	ids := first.repeated()
	// One minion also answers twice when the master was slow to take its return, so they are asked again.
	if len(ids) > 0 {
		again, err := e.probe(ctx, saltclient.Command{List: ids})
		if err != nil {
			e.note(warning, "minion ids", "some answered twice, and could not be asked again (%v): %s", err, firstOf(ids))
			return
		}
		ids = again.repeated()
	}
	if len(ids) == 0 {
		e.note(ok, "minion ids", "no id answered from two machines")
		return
	}
	e.note(warning, "minion ids", "%d answered from more than one machine, so that one machine's success can hide another's failure. "+
		"Give each machine its own id and key: %s", len(ids), firstOf(ids))
}
