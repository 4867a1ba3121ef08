package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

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
// about 13,000 ids on in an event over max_event_size. A caller that does not check would await a minion of that name.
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

// listedIDs reads a list target. Only one that is given as a string is split at its commas.
func listedIDs(target Value) []string {
	if target.IsArray() {
		return Strings(target)
	}
	return strings.Split(strings.Clone(target.String()), ",")
}
