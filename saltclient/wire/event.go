package wire

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// Kind is what an event's tag says that it is.
type Kind int

// The kinds of event that matter here. Everything else, sub-events too, is Other.
const (
	Other        Kind = iota
	JobNew            // salt/job/JID/new
	JobReturn         // salt/job/JID/ret/MINION
	RunNew            // salt/run/JID/new
	RunReturn         // salt/run/JID/ret
	StepStart         // salt/run/ORCHESTRATION_JID/args
	Gap               // not Salt's: events may have been lost just before this one
	JobStart          // salt/job/JID/start/MINION, where the publish asked for it
	SyndicJobNew      // syndic/SYNDIC/salt/job/JID/new, with the minions below that syndic
	JobProgress       // salt/job/JID/prog/MINION/NUMBER, where state_events is set
)

// KeyTag is the tag of the event that says that a minion's key was accepted, rejected or deleted.
const KeyTag = "salt/key"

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
		defer func() { raw = nil }()
		if d, ok := decodeValid(raw); ok {
			return d, nil
		}
		whole, err := Parse(raw) // which mends a NaN, or says what is wrong
		data := whole.Get("data")
		return decoded{data, ReturnOf(data)}, err
	})
	return e
}

// decodeValid finds the fields of an event's data in the pass that checks its JSON.
func decodeValid(raw []byte) (d decoded, ok bool) {
	text, in := string(raw), jsontext.NewDecoder(bytes.NewBuffer(raw), lenient...)
	ok = true
	value := func() Value {
		read, err := in.ReadValue()
		if ok = ok && err == nil; !ok {
			return Value{}
		}
		end := int(in.InputOffset())
		return gjson.Parse(text[end-len(read) : end])
	}
	members := func(each func(key string)) Value {
		token, _ := in.ReadToken()
		start := int(in.InputOffset()) - len("{")
		for ok = token.Kind() == '{'; ok && in.PeekKind() != '}'; {
			each(value().Str)
		}
		if _, err := in.ReadToken(); err != nil || !ok {
			ok = false
			return Value{}
		}
		return gjson.Parse(text[start:in.InputOffset()])
	}
	members(func(key string) {
		if key == "data" && !d.data.Exists() {
			d.data = members(func(key string) { d.ret.set(key, value()) })
		} else {
			value()
		}
	})
	_, err := in.ReadToken()
	return d, ok && errors.Is(err, io.EOF)
}

// EventOf reads a tag alone.
func EventOf(tag string) Event {
	e := Event{Tag: tag}
	if syndics, own := splitSyndics(tag); len(syndics) > 0 {
		if below := EventOf(own); below.Kind == JobNew {
			e.Kind, e.JID = SyndicJobNew, below.JID
		}
		return e
	}
	parts := strings.SplitN(tag, "/", 5)
	if len(parts) < 4 || parts[0] != "salt" {
		return e
	}
	e.JID = parts[2]
	switch job, run, verb := parts[1] == "job", parts[1] == "run", parts[3]; {
	case len(parts) == 5 && job && verb == "ret":
		e.Kind, e.Minion = JobReturn, parts[4]
	case len(parts) == 5 && job && verb == "start":
		e.Kind, e.Minion = JobStart, parts[4]
	case len(parts) == 5 && job && verb == "prog":
		e.Kind, e.Minion = JobProgress, parts[4][:max(0, strings.LastIndexByte(parts[4], '/'))]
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

// Syndic gives the id of the syndic on whose master the event was fired, or "".
func (e Event) Syndic() string {
	if syndics, _ := splitSyndics(e.Tag); len(syndics) > 0 {
		return syndics[len(syndics)-1]
	}
	return ""
}

// splitSyndics takes off the "syndic/ID/" that each syndic puts before a tag that it passes up.
func splitSyndics(tag string) (syndics []string, own string) {
	for strings.HasPrefix(tag, "syndic/") {
		var id string
		id, tag, _ = strings.Cut(strings.TrimPrefix(tag, "syndic/"), "/")
		syndics = append(syndics, id)
	}
	return syndics, tag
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

// Returns is Return with one for each function, of which `salt 'f,g'` gives several in one event.
func (e Event) Returns() ([]Return, bool) {
	ret, ok := e.Return()
	data, _ := e.Data()
	if !ok || ret.Function != "" {
		return []Return{ret}, ok
	}
	var all []Return
	for i, function := range data.Get("fun").Array() {
		one := Return{Minion: ret.Minion, JID: ret.JID, Function: strings.Clone(function.Str), Args: ret.Args.Get(strconv.Itoa(i))}
		for _, key := range []string{"return", "retcode", "success"} {
			if field := data.Get(key); field.IsArray() { // with multifunc_ordered
				one.set(key, field.Get(strconv.Itoa(i)))
			} else if field.IsObject() {
				one.set(key, field.Get(gjson.Escape(function.Str)))
			} else {
				one.set(key, field)
			}
		}
		all = append(all, one)
	}
	return all, true
}
