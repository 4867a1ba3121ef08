package wire

import (
	"strings"

	"github.com/tidwall/gjson"
)

// ProgressKey is what a subscriber follows, in the place of a jid, to get that job's JobProgress events.
// They are apart from the job's other events, since a master with state_events has them for every job.
func ProgressKey(jid string) string { return jid + "/prog" }

// Progress is a state that has ended on a minion: the Done-th of Total. Nothing in it is masked.
type Progress struct {
	Done, Total int
	ID, SLS     string
}

// Progress decodes a JobProgress. It is false for data that cannot be read, and for the event of a
// parallel state, which Salt 3008 fires when the state begins.
func (e Event) Progress() (Progress, bool) {
	data, _ := e.Data()           // what cannot be read has no number
	if data.Get("cmd").Exists() { // the master passes on the minion's whole message, and a syndic only its data
		data = data.Get("data")
	}
	state := data.Get("ret")
	number, total := state.Get("__run_num__"), int(data.Get("len").Int())
	begun := state.Get("result").Type == gjson.Null && state.Get("comment").Str == "Started in a separate process"
	if e.Kind != JobProgress || number.Type != gjson.Number || number.Int() < 0 || total < 1 || begun {
		return Progress{}, false
	}
	return Progress{
		Done: min(int(number.Int()), total-1) + 1, Total: total, // a prereq's trial takes a number too
		ID: strings.Clone(state.Get("__id__").String()), SLS: strings.Clone(state.Get("__sls__").Str),
	}, true
}
