package fleet

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/document"
	"github.com/saltproof/saltproof/ci/mask"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// entry masks the result.
func (r *judged) entry() ci.HistoryEntry {
	entry := ci.HistoryEntry{
		At: r.at, Status: r.result.Status, Origin: r.origin, By: r.maskName(r.by), Work: r.work(), DryRun: r.call.DryRun,
		JID: r.ret.JID, Run: r.run, Counts: r.result.Counts,
	}
	switch {
	case r.masker == nil:
		entry.Reason = r.withheld(r.result.Reason)
	case r.result.Reason != nil || r.result.Counts.Changed > 0:
		r.masker.Result(&r.result)
		entry.Reason = r.result.Reason
		if r.run == "" { // a run of ours stores its states itself
			entry.States = slices.DeleteFunc(slices.Clone(r.result.States), func(s ci.State) bool { return s.Status == ci.Passed && !s.Changed })
		}
	}
	return entry
}

// maskFailures masks the failures, and names what each is about.
func (r *judged) maskFailures(e *evidence) {
	for i := range e.failures {
		f := &e.failures[i]
		if r.masker == nil {
			f.Reason = *r.withheld(&f.Reason)
		} else {
			o := ci.Outcome{Minions: []ci.Minion{{Reason: &f.Reason}}}
			r.masker.Outcome(&o)
			f.Reason = *o.Minions[0].Reason
			failed := func(s ci.State) bool { return s.Status == ci.Failed && verdict.SLSName(s.SLS) == f.SLS }
			if i := slices.IndexFunc(r.result.States, failed); i >= 0 && f.SLS != "" {
				f.State = shortened(r.result.States[i].ID)
			}
		}
		name := f.Key
		if !r.call.Highstate && r.call.SLS == nil && f.Key == e.named[0] { // that key holds a hash, which says nothing to a person
			name = r.work()
		}
		f.SLS = r.maskName(name)
	}
}

// work says in a few words what ran.
func (r *judged) work() string {
	switch {
	case r.call.Highstate:
		return highstate
	case r.call.SLS != nil:
		return r.maskName("state " + strings.Join(r.call.SLS, ","))
	case r.masker == nil:
		return r.ret.Function
	}
	return r.maskName(strings.TrimSpace(r.ret.Function + " " + r.call.Subject))
}

// maskName lets the name of an SLS through where there is no masker, as a run's request does.
func (r *judged) maskName(name string) string {
	if r.masker != nil {
		name = r.masker.Text(name)
	}
	return shortened(name)
}

// shortened is for a name, which may be a whole script.
func shortened(masked string) string {
	return mask.Shorten(ci.Minion{Reason: &ci.Reason{Message: masked}}).Reason.Message
}

// withheld keeps only the code of a reason.
func (r *judged) withheld(reason *ci.Reason) *ci.Reason {
	switch {
	case reason == nil:
		return nil
	case r.run != "":
		return reason.Code.Because("It failed in run %s, whose report has the cause. That run has secrets which only it can mask.", r.run)
	case r.hasSecrets:
		return reason.Code.Because("It failed while an orchestration with secrets was running, and may be a step of that, so its text is not kept. "+
			"See that run's report, or judge job %s with `saltproof run --kind job --jid`.", r.ret.JID)
	}
	return reason.Code.Because("Its text is not kept, as the arguments of job %s could not be searched for secrets. See the master's job cache.", r.ret.JID)
}

// argumentsOf decodes a job's arguments for the masker. salt-call passes `pillar={a: b}` on as it was typed.
func argumentsOf(args wire.Value) (all []any, readable bool) {
	for _, arg := range args.Array() {
		if name, value, _ := strings.Cut(arg.Str, "="); keywordName.MatchString(name) && value != "" {
			data, err := document.JSON([]byte(value))
			if err != nil && strings.Contains(value, ":") {
				return nil, false
			}
			all = append(all, map[string]any{name: []any{value, decoded(data)}})
		}
		all = append(all, decoded([]byte(arg.Raw)))
	}
	return all, args.IsArray()
}

var keywordName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

// decoded keeps numbers as they were written. It gives nil for no JSON at all.
func decoded(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}
