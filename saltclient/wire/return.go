package wire

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Return is one minion's, or a runner's, answer to a job.
type Return struct {
	Minion, JID, Function string
	Args, Value           Value
	Retcode               *int  // nil where Salt gave none
	Success               *bool // likewise
	Out                   string
}

// ReturnOf reads an event's data, a row of the job cache or a full_return row. A retcode or a
// success of a strange type is read as a failure.
func ReturnOf(v Value) (r Return) {
	for key, field := range v.ForEach {
		r.set(key.Str, field)
	}
	return r
}

func (r *Return) set(key string, field Value) {
	switch key {
	case "id":
		r.Minion = strings.Clone(field.String())
	case "jid":
		r.JID = strings.Clone(field.String())
	case "fun":
		r.Function = strings.Clone(field.Str)
	case "out":
		r.Out = strings.Clone(field.Str)
	case "fun_args":
		r.Args = field
	case "return":
		r.Value = field
	case "ret":
		if !r.Value.Exists() { // beside "return", it names a returner
			r.Value = field
		}
	case "retcode":
		r.Retcode = retcodeOf(field)
	case "success":
		if field.Type != gjson.Null {
			r.Success = new(field.Type == gjson.True)
		}
	}
}

func retcodeOf(v Value) *int {
	switch {
	case v.Type == gjson.Null:
		return nil
	case v.Type == gjson.Number && v.Num == float64(int32(v.Num)):
		return new(int(v.Num))
	}
	return new(1)
}
