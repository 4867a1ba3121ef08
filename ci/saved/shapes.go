package saved

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// evidence is what the documents say, with the wrappers taken off.
type evidence struct {
	minions []answer
	runners []wire.Return
	jobs    []wire.Job // each says which minions should have answered
	started bool       // salt-api's answer to an asynchronous call is among them
	empty   bool       // the answer to a target that matches nothing is among them
	local   bool       // salt-call's answer, which has no other minions, is among them
}

type member struct {
	key   string
	value wire.Value
}

// membersOf keeps repeated keys, which a map would hide.
func membersOf(object wire.Value) (members []member) {
	if object.IsObject() {
		object.ForEach(func(key, value wire.Value) bool {
			members = append(members, member{key.Str, value})
			return true
		})
	}
	return members
}

// hasOnlyKeys reports whether an object has no other keys than these, and none twice.
func hasOnlyKeys(members []member, keys ...string) bool {
	for _, m := range members {
		i := slices.Index(keys, m.key)
		if i < 0 {
			return false
		}
		keys = slices.Concat(keys[:i], keys[i+1:])
	}
	return true
}

// isWrapper rules out a map of minions whose ids happen to be a wrapper's keys: in a wrapper, only
// the payload can hold results, and no key comes twice.
func isWrapper(members []member, payload ...string) bool {
	seen := map[string]bool{}
	return !slices.ContainsFunc(members, func(m member) bool {
		twice := seen[m.key]
		seen[m.key] = true
		return twice || !slices.Contains(payload, m.key) && (verdict.IsStates(m.value) || saysNoReturn(m.value))
	})
}

var (
	jidPattern      = regexp.MustCompile(`^(\d{20}(_\d+)?|req)$`)
	functionPattern = regexp.MustCompile(`^\w[\w-]*(\.\w+)+$`)
)

func isJID(v wire.Value) bool { return jidPattern.MatchString(v.Str) }

func saysNoReturn(v wire.Value) bool { return strings.HasPrefix(v.Str, "Minion did not return") }

// read takes one document apart. A wrapper is known by the types of its fields, not by their names alone.
func (e *evidence) read(v wire.Value, depth int) error {
	if depth > 8 {
		return errors.New("its wrappers nest deeper than any of Salt's")
	}
	members := membersOf(v)
	switch {
	case v.IsArray() && slices.ContainsFunc(v.Array(), wire.Value.IsObject):
		return e.readEach(v, depth)
	case !v.IsObject():
		e.runners = append(e.runners, wire.Return{Value: v})
	case len(members) == 0:
		e.empty = true
	case verdict.IsStates(v) && !slices.ContainsFunc(members, func(m member) bool { return verdict.IsStates(m.value) }):
		e.add(wire.Return{Minion: "local", Value: v})
	case v.Get("return").IsArray() && hasOnlyKeys(members, "return", "info", "_links") && isWrapper(members):
		if v.Get("info").Exists() { // /jobs repeats the returns under "return", without their retcodes
			return e.readInfo(v.Get("info"))
		}
		return e.readEach(v.Get("return"), depth)
	case strings.Contains(v.Get("tag").Str, "/") && v.Get("data").IsObject() && hasOnlyKeys(members, "tag", "data") && isWrapper(members):
		e.readEvent(wire.EventOf(v.Get("tag").Str), v.Get("data"))
	case v.Get("Result").IsObject() && isJID(v.Get("jid")) && isWrapper(members):
		return e.readInfo(v)
	case !slices.ContainsFunc(members, func(m member) bool { return !isPrintedJob(m) }):
		return e.readPrintedJobs(members)
	case functionPattern.MatchString(v.Get("fun").Str) && v.Get("return").Exists() && isWrapper(members, "return"):
		e.add(wire.ReturnOf(v))
	case v.Get("minions").IsArray() && isJID(v.Get("jid")) && isWrapper(members):
		e.addJob(wire.NewJobOf(v))
		e.started = true
	case isOutputter(v):
		return e.readOutputter(v)
	default:
		return e.readMinions(members, wire.Return{})
	}
	return nil
}

func (e *evidence) readEach(list wire.Value, depth int) error {
	e.empty = e.empty || len(list.Array()) == 0
	for _, item := range list.Array() {
		if err := e.read(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (e *evidence) readInfo(info wire.Value) error {
	if len(info.Array()) == 0 {
		return errors.New("it describes no job")
	}
	for _, item := range info.Array() {
		job, found := wire.JobOf(item)
		if !found {
			return errors.New("the master's job cache did not know this job")
		}
		e.addJob(job)
		for _, ret := range job.Returns {
			e.add(ret)
		}
	}
	return nil
}

// isPrintedJob knows an entry of jobs.print_job, which is jobs.list_job's answer under its jid.
func isPrintedJob(m member) bool {
	return jidPattern.MatchString(m.key) && m.value.Get("Result").IsObject()
}

func (e *evidence) readPrintedJobs(members []member) error {
	for _, m := range members {
		if err := e.readInfo(gjson.Parse(fmt.Sprintf(`{"jid":%q,%s`, m.key, m.value.Raw[1:]))); err != nil {
			return err
		}
	}
	return nil
}

func (e *evidence) readEvent(event wire.Event, data wire.Value) {
	switch event.Kind {
	case wire.JobNew:
		job := wire.NewJobOf(data)
		job.JID = event.JID
		e.addJob(job)
	case wire.JobReturn, wire.RunReturn:
		ret := wire.ReturnOf(data)
		ret.JID, ret.Minion = event.JID, event.Minion
		if event.Kind == wire.RunReturn && !isRunner(ret) {
			ret.Function = "runner." + ret.Function
		}
		e.add(ret)
	}
}

// isOutputter knows {"data": {ID: RETURN}}, with or without "outputter" and "retcode" beside it.
// With neither, it is a minion named data unless it holds state results or a failure.
func isOutputter(v wire.Value) bool {
	members, data := membersOf(v), v.Get("data")
	if !data.IsObject() || verdict.IsStates(data) || !hasOnlyKeys(members, "data", "outputter", "retcode") || !isWrapper(members) {
		return false
	}
	if outputter := v.Get("outputter"); outputter.Exists() {
		return outputter.Type == gjson.String
	}
	if retcode := v.Get("retcode"); isRow(data) || retcode.Exists() && retcode.Type != gjson.Number {
		return false
	}
	return slices.ContainsFunc(membersOf(data), func(m member) bool {
		return verdict.IsStates(m.value) || m.value.Type == gjson.False || searchForFailure(ci.Request{}, m.value, false) != nil
	})
}

// unwrapOutputter gives the returns, and the retcode, which older releases put among them.
func unwrapOutputter(v wire.Value) (members []member, retcode *int) {
	retcode = wire.ReturnOf(v).Retcode
	for _, m := range membersOf(v.Get("data")) {
		if m.key == "retcode" && m.value.Type == gjson.Number {
			retcode = worstRetcode(retcode, new(int(m.value.Int())))
		} else {
			members = append(members, m)
		}
	}
	return members, retcode
}

func mayHoldStates(wrapper wire.Value) bool {
	return cmp.Or(wrapper.Get("outputter").Str, "highstate") == "highstate"
}

func worstRetcode(a, b *int) *int {
	if a == nil || *a == 0 && b != nil {
		return b
	}
	return a
}

// readOutputter reads the wrapper of an orchestration, which has a retcode, or of jobs.lookup_jid.
func (e *evidence) readOutputter(v wire.Value) error {
	members, retcode := unwrapOutputter(v)
	if len(members) == 1 && retcode != nil && mayHoldStates(v) {
		e.runners = append(e.runners, wire.Return{Function: orchestrate, Value: asOrchestration(members[0].value), Retcode: retcode})
		return nil
	}
	e.empty = e.empty || len(members) == 0
	return e.readMinions(members, wire.Return{Retcode: retcode})
}

func (e *evidence) readMinions(members []member, shared wire.Return) error {
	// Batch mode prints a minion's retcode and jid as if they were two more minions.
	jid := slices.IndexFunc(members, func(m member) bool { return m.key == "jid" && isJID(m.value) })
	retcode := slices.IndexFunc(members, func(m member) bool { return m.key == "retcode" && m.value.Type == gjson.Number })
	if jid >= 0 && retcode >= 0 {
		if len(members) != 3 {
			return errors.New("a batch's retcode does not stand beside one minion")
		}
		shared.JID, shared.Retcode = members[jid].value.Str, new(int(members[retcode].value.Int()))
		minion := 0 + 1 + 2 - jid - retcode // the index that is left
		members = []member{members[minion]}
	}
	for _, m := range members {
		ret := shared
		ret.Value = m.value
		if isRow(m.value) {
			ret = wire.ReturnOf(m.value)
			ret.Retcode = worstRetcode(ret.Retcode, shared.Retcode)
		} else if code := m.value.Get("retcode"); code.Exists() && hasOnlyKeys(membersOf(m.value), "pid", "retcode", "stdout", "stderr") {
			ret.Retcode = cmp.Or(ret.Retcode, wire.ReturnOf(m.value).Retcode) // cmd.run_all
		}
		// salt-call calls itself "local", and gives its id only with --metadata.
		if e.local = m.key == "local" && len(e.minions) == 0; !e.local || ret.Minion == "" {
			ret.Minion = m.key
		}
		e.add(ret)
	}
	return nil
}

// isRow reports whether a return comes with its retcode, as full_return and --metadata give it.
func isRow(v wire.Value) bool {
	return v.IsObject() && (v.Get("ret").Exists() || v.Get("return").Exists()) && isWrapper(membersOf(v), "ret", "return") &&
		(isJID(v.Get("jid")) || v.Get("out").Type == gjson.String || v.Get("retcode").Type == gjson.Number ||
			hasOnlyKeys(membersOf(v), "return", "success")) && !verdict.IsStates(v)
}

const orchestrate = "runner.state.orchestrate"

func isRunner(ret wire.Return) bool {
	return strings.HasPrefix(ret.Function, "runner.") || strings.HasPrefix(ret.Function, "wheel.")
}

func hasSteps(v wire.Value) bool {
	return slices.ContainsFunc(membersOf(v), func(m member) bool { return strings.HasPrefix(m.key, "salt_|-") })
}

// asOrchestration wraps steps, or the errors in their place, as today's Salt does.
func asOrchestration(steps wire.Value) wire.Value {
	return gjson.Parse(fmt.Sprintf(`{"data":{"master":%s},"outputter":"highstate"}`, steps.Raw))
}

// retcodeInStates gives a non-zero retcode that stands beside a state's result. One in its changes
// is a command's, which the state has already judged.
func retcodeInStates(v wire.Value) *int {
	for _, m := range membersOf(v) {
		if code := m.value.Get("retcode"); code.Num != 0 && strings.Contains(m.key, "_|-") {
			return new(int(code.Int()))
		}
	}
	return nil
}

// add files a return. Steps that reach other minions are an orchestration, whoever ran them:
// judged as plain states, they would pass on Salt's word.
func (e *evidence) add(ret wire.Return) {
	ret.Retcode = worstRetcode(ret.Retcode, retcodeInStates(ret.Value))
	switch {
	case hasSteps(ret.Value):
		ret.Value = asOrchestration(ret.Value)
	case isOutputter(ret.Value) && (isRunner(ret) || ret.Value.Get("outputter").Exists() || hasSteps(ret.Value.Get("data.*"))):
		members, retcode := unwrapOutputter(ret.Value)
		if ret.Retcode = worstRetcode(ret.Retcode, retcode); len(members) == 1 && mayHoldStates(ret.Value) {
			ret.Value = asOrchestration(members[0].value)
		}
	case !isRunner(ret):
		ret.Minion = cmp.Or(ret.Minion, "local")
		e.minions = append(e.minions, answerOf(ret))
		return
	}
	if !isRunner(ret) {
		ret.Function = orchestrate
	}
	e.runners = append(e.runners, ret)
}

// addJob keeps what judging needs of a job, and nothing else of its document.
func (e *evidence) addJob(job wire.Job) {
	e.jobs = append(e.jobs, wire.Job{
		JID: strings.Clone(job.JID), Function: strings.Clone(job.Function), Args: copyOf(job.Args), Minions: job.Minions, Missing: job.Missing,
	})
}
