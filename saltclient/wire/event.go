package wire

import (
	"strings"
	"sync"
)

// Kind is what an event's tag says that it is.
type Kind int

// The kinds of event that matter here. Everything else, progress and sub-events too, is Other.
const (
	Other     Kind = iota
	JobNew         // salt/job/JID/new
	JobReturn      // salt/job/JID/ret/MINION
	RunNew         // salt/run/JID/new
	RunReturn      // salt/run/JID/ret
	StepStart      // salt/run/ORCHESTRATION_JID/args
	Gap            // not Salt's: events may have been lost just before this one
)

// Event is one event from the master's bus.
type Event struct {
	Tag         string
	Kind        Kind
	JID, Minion string
	Size        int
	TooBig      bool // its data was over the limit, and is gone
	decode      func() (decoded, error)
}

type decoded struct {
	data Value
	ret  Return
}

// NewEvent wraps an event's JSON, which is decoded only if someone asks for it, and then once.
func NewEvent(tag string, raw []byte) Event {
	e := EventOf(tag)
	e.Size = len(raw)
	e.decode = sync.OnceValues(func() (decoded, error) {
		whole, err := Parse(raw)
		raw = nil
		data := whole.Get("data")
		return decoded{data, ReturnOf(data)}, err
	})
	return e
}

// EventOf reads a tag alone.
func EventOf(tag string) Event {
	e := Event{Tag: tag}
	parts := strings.SplitN(tag, "/", 5)
	if len(parts) < 4 || parts[0] != "salt" {
		return e
	}
	e.JID = parts[2]
	switch job, run, verb := parts[1] == "job", parts[1] == "run", parts[3]; {
	case len(parts) == 5 && job && verb == "ret":
		e.Kind, e.Minion = JobReturn, parts[4]
	case len(parts) == 5:
	case job && verb == "new":
		e.Kind = JobNew
	case run && verb == "new":
		e.Kind = RunNew
	case run && verb == "ret":
		e.Kind = RunReturn
	case run && verb == "args":
		e.Kind = StepStart
	}
	return e
}

// Data decodes the event's data. A Gap has none.
func (e Event) Data() (Value, error) {
	d, err := e.decoded()
	return d.data, err
}

func (e Event) decoded() (decoded, error) {
	if e.decode == nil {
		return decoded{}, nil
	}
	return e.decode()
}

// Return decodes a JobReturn or a RunReturn. It is false for data that cannot be read, or that
// names another job or minion than the tag does.
func (e Event) Return() (Return, bool) {
	d, err := e.decoded()
	ret := d.ret
	ok := err == nil && ret.Value.Exists() && (ret.JID == "" || ret.JID == e.JID) &&
		(e.Kind == RunReturn || e.Kind == JobReturn && (ret.Minion == "" || ret.Minion == e.Minion))
	ret.JID, ret.Minion = e.JID, e.Minion
	return ret, ok
}
