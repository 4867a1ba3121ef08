package job

import (
	"maps"
	"slices"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/runner/internal/checkpoint"
	"github.com/saltproof/saltproof/ci/runner/internal/exchange"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// Processes asks minions which salt-minion process they are: its pid and, since a machine that
// reboots can give out the same pid again, how long the machine has been up.
//
// The event that a minion fires as it starts would not do. It can be missed, and is also fired by
// a minion that merely finds its master again.
type Processes struct {
	Minions        []string
	Wait, Patience time.Duration
	// Before, unless nil, is what they said earlier. Only those with the same pid are asked for their uptime.
	Before map[string]checkpoint.Process

	Found     map[string]checkpoint.Process
	Failure   *ci.Reason // some who are not in Found may have answered
	Forbidden bool

	pid, uptime *Question
	samePID     []string
	failures    int
}

// Observe takes in an event. The receiver may be nil.
func (p *Processes) Observe(r *exchange.Round, event wire.Event) {
	if p != nil {
		p.pid.Observe(r, event)
		p.uptime.Observe(r, event)
	}
}

// Advance reports whether the asking is over.
func (p *Processes) Advance(r *exchange.Round) bool {
	if p.Found == nil {
		if !p.ask(r, &p.pid, p.Minions, "grains.get", "pid") {
			return false
		}
		p.readPIDs()
	}
	if len(p.samePID) == 0 || p.Failure != nil {
		return true
	}
	if !p.ask(r, &p.uptime, p.samePID, "status.uptime") {
		return false
	}
	for _, id := range p.samePID { // without an answer, or the grant, the pid has to do
		p.Found[id] = checkpoint.Process{PID: p.Found[id].PID, Uptime: p.uptime.Answers[id].Value.Get("seconds").Int()}
	}
	return true
}

// ask reports whether a question is over. One whose answers may have been lost is asked again, a few times.
func (p *Processes) ask(r *exchange.Round, q **Question, minions []string, function string, args ...any) bool {
	for {
		if *q == nil {
			*q = &Question{Patience: p.Patience, Wait: p.Wait, Call: exchange.Call{Target: exchange.Target{List: minions}, Function: function, Args: args}}
		}
		if !(*q).Advance(r) {
			return false
		}
		if (*q).Failure == nil || (*q).Forbidden || p.failures == MaxTries {
			return true
		}
		*q = nil
		p.failures++
	}
}

func (p *Processes) readPIDs() {
	p.Found, p.Failure, p.Forbidden = map[string]checkpoint.Process{}, p.pid.Failure, p.pid.Forbidden
	for _, id := range p.Minions {
		pid := int64(p.pid.Answers[id].Value.Num) // zero for an error, as under minion_blackout
		if pid <= 0 || slices.Contains(p.pid.Doubled, id) {
			continue
		}
		p.Found[id] = checkpoint.Process{PID: pid}
		if p.Before == nil || p.Before[id].PID == pid && p.Before[id].Uptime > 0 {
			p.samePID = append(p.samePID, id)
		}
	}
}

// Update gives what is known of these and of other minions' processes, given what was known before.
func (p *Processes) Update(known map[string]checkpoint.Process) map[string]checkpoint.Process {
	now := map[string]checkpoint.Process{}
	maps.Copy(now, known)
	for _, id := range p.Minions {
		delete(now, id)
	}
	maps.Copy(now, p.Found)
	return now
}

// Restarted reports whether a minion has answered as another process than before.
func (p *Processes) Restarted(id string) bool {
	before, knownBefore := p.Before[id]
	now, answered := p.Found[id]
	return knownBefore && answered && (now.PID != before.PID || now.Uptime > 0 && now.Uptime < before.Uptime)
}
