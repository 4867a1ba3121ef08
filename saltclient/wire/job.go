package wire

import (
	"regexp"
	"slices"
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
// success of a strange type is read as an objection.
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

// Job is a published job, with whatever returns are known.
type Job struct {
	JID, Function, Target, TargetType, User string
	Args                                    Value
	Minions                                 []string // whom the master expected
	Missing                                 []string // listed ids that it does not know
	Returns                                 []Return
}

// NewJobOf reads the data of a job's "new" event.
func NewJobOf(data Value) Job {
	job := Job{
		JID: data.Get("jid").String(), Function: data.Get("fun").Str, User: data.Get("user").Str,
		Args: data.Get("arg"), Minions: Strings(data.Get("minions")), Missing: Strings(data.Get("missing")),
	}
	job.setTarget(data.Get("tgt"), data.Get("tgt_type").Str)
	return job
}

// JobOf reads the answer of jobs.list_job. Salt answers for an unknown jid too, with no function.
func JobOf(info Value) (Job, bool) {
	job := Job{
		JID: info.Get("jid").String(), Function: info.Get("Function").Str, User: info.Get("User").Str,
		Args: info.Get("Arguments"), Minions: Strings(info.Get("Minions")),
	}
	if job.Function == "unknown-function" {
		job.Function = ""
	}
	for id, row := range info.Get("Result").ForEach {
		ret := ReturnOf(row)
		if inner := ret.Value; strings.Contains(inner.Raw, "runner.") && strings.HasPrefix(inner.Get("fun").Str, "runner.") && inner.Get("jid").String() == job.JID {
			ret = ReturnOf(inner) // a runner's return is stored with its whole event around it
			job.Function, job.Args = ret.Function, ret.Args
		}
		ret.Minion, ret.JID, ret.Function = strings.Clone(id.Str), strings.Clone(job.JID), job.Function
		if !ret.Args.Exists() {
			ret.Args = job.Args
		}
		job.Returns = append(job.Returns, ret)
	}
	// Caches other than the local one overwrite the job with each return, and so lose its target.
	if !job.IsRunner() && info.Get("Target").Str != "unknown-target" {
		job.setTarget(info.Get("Target"), info.Get("Target-type").Str)
	}
	return job, job.Function != "" || len(job.Returns) > 0
}

// ListTrimmed reports whether Salt has put its placeholder for the list of minions, as it does from
// about 13,000 ids on in an event over max_event_size. Whoever does not ask awaits that placeholder in vain.
func (j Job) ListTrimmed() bool { return len(j.Minions) == 1 && j.Minions[0] == Trimmed }

// NotReturned reads the answer of jobs.lookup_jid with missing=True: the ids of those that the master
// expected and has no return of, sorted.
func NotReturned(answer Value) (ids []string) {
	if answer.Get("outputter").Exists() && answer.Get("data").IsObject() {
		answer = answer.Get("data")
	}
	answer.ForEach(func(id, said Value) bool {
		if id.Type == gjson.String && said.Str == "Minion did not return" {
			ids = append(ids, strings.Clone(id.Str))
		}
		return true
	})
	slices.Sort(ids)
	return ids
}

// IsRunner reports whether the job ran on the master.
func (j Job) IsRunner() bool { return strings.HasPrefix(j.Function, "runner.") }

// setTarget also works out Missing, which the job cache does not keep.
func (j *Job) setTarget(target Value, targetType string) {
	j.Target, j.TargetType = TargetOf(target, targetType), strings.Clone(targetType)
	if targetType != "list" || len(j.Minions) == 0 {
		return
	}
	known := map[string]bool{"": true}
	for _, id := range slices.Concat(j.Minions, j.Missing) {
		known[id] = true
	}
	for _, id := range listedIDs(target) {
		if !known[id] {
			j.Missing = append(j.Missing, id)
		}
	}
}

// TargetOf spells a target as one string. Salt gives lists, and expanded nodegroups, as arrays.
func TargetOf(target Value, targetType string) string {
	if targetType == "compound" {
		return strings.Join(Strings(target), " ")
	}
	return strings.Join(Strings(target), ",")
}

// Keyword finds a keyword argument in a job's arguments, however it was passed.
func Keyword(args Value, name string) Value {
	var found Value
	for _, arg := range args.Array() {
		if text, ok := strings.CutPrefix(arg.Str, name+"="); ok {
			found = gjson.Parse(strings.ToLower(text))
		} else if value := arg.Get(name); arg.IsObject() && value.Exists() {
			found = value
		}
	}
	return found
}

var keyword = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*=([^=\n].*)?\n?$`)

// LooksLikeKeyword reports whether Salt would take this positional argument for a keyword.
func LooksLikeKeyword(arg string) bool { return keyword.MatchString(arg) }
