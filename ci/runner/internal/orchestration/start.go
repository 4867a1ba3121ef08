package orchestration

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/ci/runner/internal/job"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// outermostArgument marks the call that we make. A nested orchestration inherits our orchestration_jid,
// but not this argument, which we pass with its default value.
const outermostArgument = "pillar_enc"

// starting is what is known of whether Salt runs the work, and under which jid. A runner takes no
// jid of ours.
type starting struct {
	start          *exchange.Retry // nil once it has its answer, and for work that was taken over
	whyUnconfirmed string          // why Salt has not said which jid is ours
	giveUpAt       time.Time
	runnerJIDs     []string     // more than one if Salt started the work twice
	earlyReturns   []wire.Event // runners' returns that came before Salt said which jid is ours
}

func (o *Orchestration) startCall() exchange.Call {
	call := o.config.Call
	call.Kind, call.Work = exchange.StartRunner, true
	if o.orchestrates() {
		call.Kwargs = maps.Clone(call.Kwargs)
		call.Kwargs["orchestration_jid"], call.Kwargs[outermostArgument] = o.record.JID, nil
	}
	return call
}

func (o *Orchestration) advanceStart(r *exchange.Round) {
	if o.start == nil {
		return
	}
	a := o.start.Advance(r)
	if a == nil {
		r.Sending = o.record.RunnerJID == ""
		return
	}
	o.start = nil
	switch {
	case a.Failure == nil:
		o.noteRunnerJID(r, a.JID)
	case a.NeverSent() && o.record.RunnerJID == "":
		o.failure, o.refused = a.Failure, true
	default:
		o.noteUnconfirmed(r.Now, a.Failure.Message)
	}
}

func (o *Orchestration) noteUnconfirmed(now time.Time, cause string) {
	o.whyUnconfirmed, o.giveUpAt = cause, now.Add(o.config.UncertainWait)
}

// Withdraw gives up a start that has not reached Salt, and reports whether that was so.
func (o *Orchestration) Withdraw() bool {
	if o.start == nil || !o.start.Unsent() || o.record.RunnerJID != "" {
		return false
	}
	o.start = nil
	return true
}

// observeMaster looks among the master's own jobs for ours, and for its return.
func (o *Orchestration) observeMaster(r *exchange.Round, event wire.Event) {
	switch {
	case event.Kind == wire.Gap:
		o.gap, o.lossy = true, true
		return
	case event.Kind != wire.RunNew && event.Kind != wire.RunReturn:
		return
	case o.orchestrates() && (event.Kind == wire.RunNew || o.record.RunnerJID == ""):
		data, _ := event.Data() // what cannot be read is nobody's
		if args := data.Get("fun_args"); o.isOurs(args) {
			o.noteRunnerJID(r, event.JID)
		} else if wire.Keyword(args, "orchestration_jid").String() == o.record.JID {
			o.nests = true
		}
	case event.Kind == wire.RunReturn && o.record.RunnerJID == "" && o.start != nil:
		o.earlyReturns = append(o.earlyReturns, event)
	}
	o.heardJID = max(o.heardJID, event.JID)
	if event.Kind != wire.RunReturn || event.JID != o.record.RunnerJID {
		return
	}
	switch ret, readable := event.Return(); {
	case !readable:
		o.gap = true
	case wire.IsTrimmed(ret.Value):
		o.trimmed, o.gap = &ret, true
	default:
		o.ret = &ret
	}
}

func (o *Orchestration) isOurs(args wire.Value) bool {
	return wire.Keyword(args, "orchestration_jid").String() == o.record.JID && wire.Keyword(args, outermostArgument).Raw == "null" &&
		wire.Keyword(args, "mods").String() == strings.Join(o.config.Request.SLS, ",")
}

// noteRunnerJID notes a jid under which Salt runs our work. There should be only one, but salt-api
// sends a call again by itself when the master stalls.
func (o *Orchestration) noteRunnerJID(r *exchange.Round, jid string) {
	if slices.Contains(o.runnerJIDs, jid) {
		return
	}
	o.runnerJIDs = append(o.runnerJIDs, jid)
	r.Commit = true // a later owner may have no other way to find it
	if len(o.runnerJIDs) > 1 {
		o.record.Abandoned = ci.CodeRanTwice.Because("Salt started the orchestration twice, as jobs %s: salt-api sends a call again "+
			"when the master stalls. Steps may have run twice, and one copy may outlive the stop; look at both with salt-run jobs.list_job.",
			strings.Join(o.runnerJIDs, " and "))
		return
	}
	o.record.RunnerJID = jid
	for _, event := range o.earlyReturns {
		o.observeMaster(r, event)
	}
	o.earlyReturns = nil
}

// giveUpOnStart ends work whose jid Salt never told us.
func (o *Orchestration) giveUpOnStart(r *exchange.Round) {
	if o.orchestrates() {
		o.record.Abandoned = job.PublishUnknown(o.whyUnconfirmed, "salt-run jobs.list_jobs, for the orchestration_jid "+o.record.JID+".")
		r.Commit = true
		return
	}
	o.failure = job.PublishUnknown(o.whyUnconfirmed+"; a 500 is also how it says that it has no runner "+o.config.Request.Function, "salt-run jobs.list_jobs.")
}
