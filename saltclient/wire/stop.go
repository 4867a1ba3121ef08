package wire

import (
	"slices"
	"strings"
	"time"
)

// stopFunctions end a job early, or make it leave states out.
var stopFunctions = []string{
	"state.soft_kill", "saltutil.term_job", "saltutil.kill_job", "saltutil.signal_job", "runner.state.soft_kill",
}

// Stop is a job that tells another to stop.
type Stop struct {
	JID            string // of the job that is to stop
	Function, User string
}

func (s Stop) String() string {
	if s.User == "" {
		return s.Function
	}
	return s.Function + " from " + s.User
}

// StopOf reads the event that announces a job or a runner, and reports whether that is a stop.
func StopOf(event Event) (Stop, bool) {
	if event.Kind != JobNew && event.Kind != SyndicJobNew && event.Kind != RunNew {
		return Stop{}, false
	}
	data, _ := event.Data() // what cannot be read names no job
	job := Job{Function: data.Get("fun").Str, User: data.Get("user").Str, Args: data.Get("arg")}
	if event.Kind == RunNew {
		job.Args = data.Get("fun_args")
	}
	return job.Stop()
}

// Stop reports whether the job is a stop, and of which job. The salt command sends a jid as a
// number or as text, by position or by name.
func (j Job) Stop() (Stop, bool) {
	if !slices.Contains(stopFunctions, j.Function) {
		return Stop{}, false
	}
	jid := Keyword(j.Args, "jid")
	if !jid.Exists() {
		jid = j.Args.Get("0")
	}
	return Stop{JID: strings.Trim(jid.Raw, `"`), Function: strings.Clone(j.Function), User: strings.Clone(j.User)}, jid.Exists()
}

// TimeOf reads the _stamp of an event, which is the master's time in UTC.
func TimeOf(stamp string) (time.Time, bool) {
	at, err := time.Parse("2006-01-02T15:04:05.999999", strings.TrimSuffix(stamp, "+00:00"))
	return at, err == nil
}
