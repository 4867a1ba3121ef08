package verdict

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// child is a job that may belong to a step.
type child struct {
	jid, function, user string
	callKey             string // see callKeyOf
	target, targetType  string
	at                  time.Time // when it was published
	test                bool

	listed  bool            // a list of its minions has come
	minions map[string]bool // the master's list and each syndic's
	missing []string        // ids in its list target that the master does not know
	sentTo  []string        // its list target, as the job cache's listing has it
	syndics map[string]bool // those whose lists came; true if one's own id is on its list
	returns map[string]answer

	publishSeen bool // the event of its publish came
	inListing   bool // the job cache's listing has it
	cacheAsked  bool // the job cache has been asked
	inCache     bool // the job cache had it

	probed          map[string]bool // who gave a sign of life for it; true if it had the job
	unmatched       map[string]bool // who says that its target does not match
	stragglers      []string        // not on its list, and still working when the orchestration had ended
	sweepFailed     bool            // the search for such minions failed
	returnMayBeLost bool            // its target matches an idle minion that is not on its list and has no return
}

// answer is a judged return.
type answer struct {
	ci.Result
	digest          uint64    // see wire.Digest
	textHash        uint64    // a hash of its exact text, which is much quicker to make than the digest
	at              time.Time // zero for one from the job cache
	trimmed         bool
	replacedAnother bool // it replaced another return under the same id, which may be the one that Salt shows
}

func (c *child) learn(job wire.Job) {
	c.function, c.user = cmp.Or(c.function, strings.Clone(job.Function)), cmp.Or(c.user, strings.Clone(job.User))
	c.target, c.targetType = cmp.Or(c.target, job.Target), cmp.Or(c.targetType, job.TargetType)
	c.test = c.test || wire.Keyword(job.Args, "test").Bool()
	c.addMinions(job.Minions)
	if len(job.Missing) > 0 {
		c.missing = union(c.missing, job.Missing)
	}
}

func (c *child) addMinions(ids []string) {
	for _, id := range ids {
		c.minions[id], c.listed = true, true
	}
}

func (c *child) lists(id string) bool { return c.minions[id] }

// listsAny reports whether a minion on the job's list passes a test.
func (c *child) listsAny(test func(id string) bool) bool {
	for id := range c.minions {
		if test(id) {
			return true
		}
	}
	return false
}

// reached gives the minions that the job listed or that answered it, in no order.
func (c *child) reached() []string {
	ids := slices.AppendSeq(make([]string, 0, max(len(c.minions), len(c.returns))), maps.Keys(c.minions))
	for id := range c.returns {
		if !c.minions[id] {
			ids = append(ids, id)
		}
	}
	return ids
}

func (c *child) returned(id string) bool {
	_, ok := c.returns[id]
	return ok
}

// sizeOf gives about how many results some jobs come to.
func sizeOf(jobs []*child) (size int) {
	for _, job := range jobs {
		size += max(len(job.minions), len(job.returns))
	}
	return size
}

// members gives the minions that a job listed or that answered it, sorted. The master lists a
// syndic's key like a minion's. It is left out only with a sign that the syndic passed the job on,
// since its silence is all that shows of a syndic that is down.
func (t *Trace) members(c *child) []string {
	passedOn := map[string]bool{}
	for id := range c.minions {
		if syndic, ok := t.syndicOf[id]; ok && syndic != id {
			passedOn[syndic] = true
		}
	}
	members := slices.DeleteFunc(c.reached(), func(id string) bool {
		onOwnList, listCame := c.syndics[id]
		return (listCame || passedOn[id]) && !onOwnList && !c.returned(id)
	})
	slices.Sort(members)
	return members
}

func (t *Trace) learnFromSyndic(c *child, syndic string, job wire.Job) {
	c.syndics[syndic] = c.syndics[syndic] || slices.Contains(job.Minions, syndic)
	c.addMinions(job.Minions)
	for _, id := range job.Minions {
		t.syndicOf[id] = syndic
	}
}

// unknownIDs gives the ids in a job's list target that neither the master nor a syndic knows.
func (c *child) unknownIDs() []string {
	return slices.DeleteFunc(slices.Clone(c.missing), c.lists)
}

// record keeps one return of each minion. Two machines can share an id, so a failure replaces a
// pass. Salt may trim a return in its event and not in the job cache, or the reverse. The whole one is kept.
func (t *Trace) record(job *child, ret wire.Return, at time.Time) {
	if IsQueued(ret.Value) {
		job.probed[ret.Minion] = true
		return
	}
	next := answer{
		Result: Minion(t.req, ret), digest: wire.Digest(ret.Value), textHash: textHashOf(ret.Value), at: at, trimmed: wire.IsTrimmed(ret.Value),
	}
	if t.dropDetails {
		next.Detail = ci.Detail{}
	}
	kept, seen := job.returns[ret.Minion]
	oneIsCached := at.IsZero() != kept.at.IsZero()
	retcodesAgree := kept.Retcode == nil || next.Retcode == nil || *kept.Retcode == *next.Retcode
	isCopy := oneIsCached && retcodesAgree // one return, seen both as an event and in the job cache
	switch {
	case !seen:
	case isCopy && kept.trimmed && !next.trimmed:
		next.at, next.replacedAnother = cmp.Or(kept.at, at), kept.replacedAnother
	case (!isCopy || kept.Status == ci.NoReturn) && Supersedes(next.Minion, kept.Minion):
		next.replacedAnother = !isCopy
	default:
		return
	}
	job.returns[ret.Minion] = next
	if strings.Contains(ret.Minion, ", ") {
		t.commaIDs[ret.Minion] = true
	}
}

var textHashSeed = maphash.MakeSeed()

func textHashOf(v wire.Value) uint64 { return maphash.String(textHashSeed, v.Raw) }

func sameRetcode(a, b *int) bool { return a == b || a != nil && b != nil && *a == *b }

// DropDetails makes the trace keep its jobs' results without their Detail. Those are the results
// with both an ID and a JID; the method Detail gives it back.
func (t *Trace) DropDetails() { t.dropDetails = true }

// Detail gives the Detail of a job's result, if this is the return that the result was judged from.
func (t *Trace) Detail(ret wire.Return) (ci.Detail, bool) {
	job := t.jobs[ret.JID]
	if job == nil {
		return ci.Detail{}, false
	}
	kept := job.returns[ret.Minion]
	if !sameRetcode(kept.Retcode, ret.Retcode) || kept.textHash != textHashOf(ret.Value) && kept.digest != wire.Digest(ret.Value) {
		return ci.Detail{}, false
	}
	return Minion(t.req, ret).Detail, true
}
