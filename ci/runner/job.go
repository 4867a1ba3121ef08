package runner

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// job follows one publish to minions until every one of them is accounted for.
type job struct {
	loop
	*Runner
	command  saltclient.Command
	sent     *publish
	unsent   bool // this owner made the jid, and is to publish
	harmless bool // a doubtful publish is not worth looking for
	silence  time.Duration
	ticket   ticket
	required []string             // never dropped as a wrong guess
	minions  map[string]ci.Minion // shared with the stage; Pending until a minion is settled
	judge    func(wire.Return) ci.Result
	keep     func(ci.Result) ci.Minion
	warn     func(string)

	awaited    map[string]*signs
	wake       chan struct{} // tells the watchdog that gap is set or awaited is empty
	gap, lossy bool          // events may have been lost: since the last look at the cache, and ever
	swept      bool
	lastReturn time.Time
	failure    *ci.Reason
	refused    bool // the failure means that nothing was sent
}

// signs is what an awaited minion has shown of itself.
type signs struct {
	last         time.Time // of work, or of the master coming back
	missed       int       // probes since then
	idle, worked bool      // at the last probe it was up without the job; at some probe it had it
}

// follow returns with failure set, or awaited empty, unless a helper ended it first.
func (j *job) follow(ctx context.Context, helpers ...func(context.Context)) error {
	j.awaited, j.wake = map[string]*signs{}, make(chan struct{}, 1)
	j.gap, j.lossy = !j.unsent, !j.unsent
	j.expect(j.sent.Expected)
	j.sub, j.handle = j.salt.Subscribe(j.sent.JID), j.observe
	defer j.sub.Close()
	j.done = func() bool {
		return j.failure != nil || j.sent.Confirmed && len(j.awaited) == 0 && (j.swept || !j.guessed())
	}
	return j.run(ctx, append(helpers, j.watch)...)
}

// guessed reports whether Salt's list of minions may be wrong: the master matches grains and
// pillar against cached data, and does not know the minions behind a syndic.
func (j *job) guessed() bool {
	return j.command.List == nil && (j.config.Syndic || guessedType(j.command.TargetType))
}

func (j *job) observe(event wire.Event) {
	switch ret, readable := event.Return(); {
	case event.Kind == wire.JobNew:
		if data, err := event.Data(); err == nil {
			j.confirm(wire.NewJobOf(data))
		}
	case event.Kind == wire.JobReturn && event.TooBig:
		j.settle(ci.Result{Minion: ci.Minion{ID: event.Minion, Status: ci.Failed, Reason: ci.CodeBadReturn.Because(
			"Its return is over the limit of 64 MiB for one Salt event, and was not read: make the states print less.")}})
	case readable:
		j.receive(ret)
	case event.Kind == wire.Gap || event.Kind == wire.JobReturn:
		j.gap, j.lossy = true, true
		signal(j.wake)
	}
}

// confirm takes in Salt's list of minions, from wherever it comes.
func (j *job) confirm(published wire.Job) {
	if published.TargetType == "compound" && j.command.List == nil {
		j.command.Target, j.command.TargetType = published.Target, "compound" // with its nodegroups expanded
	}
	if j.sent.Confirmed && j.command.List != nil {
		return
	}
	if !j.sent.Confirmed {
		j.sent.Confirmed = true
		j.expect(published.Minions)
	}
	listed := slices.Concat(j.command.List, published.Missing)
	if j.config.Syndic {
		j.expect(listed)
	}
	for _, id := range listed {
		if !j.settled(id) && j.awaited[id] == nil {
			j.settle(verdict.Unknown(id))
		}
	}
	j.sent.Expected = union(j.sent.Expected, j.awaiting())
	signal(j.wake)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (j *job) settled(id string) bool { return j.minions[id].Status.Finished() }

func (j *job) expect(ids []string) {
	for _, id := range ids {
		if !j.settled(id) && j.awaited[id] == nil {
			j.awaited[id] = &signs{last: time.Now()}
			j.minions[id] = ci.Minion{ID: id, Status: ci.Pending, Reason: j.minions[id].Reason}
		}
	}
}

func (j *job) awaiting() []string { return slices.Sorted(maps.Keys(j.awaited)) }

func (j *job) receive(ret wire.Return) {
	if verdict.HeldBy(ret.Value) == j.sent.JID {
		return // salt-api published twice, and the second copy ran into the first
	}
	j.lastReturn = time.Now()
	result := j.judge(ret)
	// A late return beats no return. Of two returns, a failure stands.
	if known := j.minions[ret.Minion].Status; known != ci.Failed && (known != ci.Passed || result.Status == ci.Failed) {
		j.settle(result)
	}
}

func (j *job) settle(result ci.Result) {
	if delete(j.awaited, result.ID); len(j.awaited) == 0 {
		signal(j.wake)
	}
	j.minions[result.ID] = j.keep(result)
}
