package wire

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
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

// maxStopReturn is more than the size of a stop's return event.
const maxStopReturn = 4 << 10

func mayBeStop(data []byte) bool {
	return len(data) < maxStopReturn && bytes.Contains(data, []byte(`"state.soft_kill"`))
}

// StopOf reports whether an event shows a stop. That is the announcement of a job or a runner, or a
// return, which is all that salt-call fires.
func StopOf(event Event) (Stop, bool) {
	arguments := "fun_args"
	switch {
	case event.Kind == JobNew || event.Kind == SyndicJobNew:
		arguments = "arg"
	case event.Kind != RunNew && (event.Kind != JobReturn || event.Size >= maxStopReturn):
		return Stop{}, false
	}
	data, _ := event.Data() // what cannot be read names no job
	functions := data.Get("fun")
	for i, function := range functions.Array() {
		job := Job{Function: function.Str, User: data.Get("user").Str, Args: data.Get(arguments)}
		if functions.IsArray() { // salt 'f,g' gives each function a list of arguments
			job.Args = job.Args.Get(strconv.Itoa(i))
		}
		if stop, ok := job.Stop(); ok {
			return stop, true
		}
	}
	return Stop{}, false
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
