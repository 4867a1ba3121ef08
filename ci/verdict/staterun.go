package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// StateRun is what a return's function and arguments say of a state run that came with no request.
type StateRun struct {
	SLS       []string // those that it names
	Highstate bool
	// Subject is what any other function applies: a single state, a top file or a template. It is also
	// what stands in the place of the SLS names, if it is none.
	Subject string
	// Arguments is the same for two runs that were asked for the same states. It may hold secrets.
	Arguments string
	DryRun    bool
	Queued    bool // it may have waited for another state run
	Filtered  bool // it may leave out some states of an SLS that it applies
}

// AppliesStates reports whether a function must answer with state results.
func AppliesStates(function string) bool { return slices.Contains(applying, function) }

// The places of positional arguments, by Salt's modules/state.py.
var stateParameters = map[string][]string{
	"state.apply":     {"mods"},
	"state.test":      {"mods"},
	"state.highstate": {"test"},
	"state.sls":       {"mods", "test", "exclude"},
	"state.sls_id":    {"id_", "mods", "test"},
	"state.top":       {"topfn", "test"},
	"state.single":    {"fun", "name", "test"},
	"state.template":  {"tem"},
	"state.high":      {"data", "test"},
	"state.pkg":       {"pkg_path", "pkg_sum", "hash_type", "test"},
}

// These keywords have no bearing on which states there are.
var incidental = []string{"__kwarg__", "mods", "test", "queue", "concurrent", "state_events", "sync_mods", "failhard"}

// Salt accepts mock and test from every function, but only some of them obey.
var (
	takingMock   = []string{"state.apply", "state.sls", "state.highstate", "state.run_request"}
	ignoringTest = []string{"state.template", "state.template_str", "state.run_request"}
)

// StateRunOf reads the call of a function that AppliesStates.
func StateRunOf(ret wire.Return) StateRun {
	args := argumentsOf(ret.Args)
	for name, value := range args.keywords {
		if value.Raw == "" { // it was given as name=text
			args.keywords[name] = asTyped(value)
		}
	}
	for i, value := range args.positional {
		name := fmt.Sprint(i)
		if names := stateParameters[ret.Function]; i < len(names) {
			name = names[i]
		}
		if name == "test" {
			value = asTyped(value)
		}
		args.keywords[name] = value
	}
	s := StateRun{
		DryRun:   ret.Function == "state.test" || isSet(args.keywords["mock"]) && slices.Contains(takingMock, ret.Function),
		Queued:   isSet(args.keywords["queue"]),
		Filtered: !args.known || ret.Function == "state.sls_id" || isSet(args.keywords["exclude"]) || isSet(args.keywords["whitelist"]),
	}
	for _, name := range slices.Sorted(maps.Keys(args.keywords)) {
		value := args.keywords[name]
		switch {
		case strings.EqualFold(name, "test") && slices.Contains(ignoringTest, ret.Function):
		case name == "test": // Salt takes whatever is not None or False for true
			s.DryRun = s.DryRun || value.Type != gjson.False && value.Type != gjson.Null
		case strings.EqualFold(name, "test"):
			s.DryRun = s.DryRun || isSet(value) && args.keywords["test"].Type != gjson.False
		case !slices.Contains(incidental, name) && !strings.HasPrefix(name, "__pub_"):
			s.Arguments += fmt.Sprintf("%s=%q ", name, wire.Text(value))
		}
	}
	mods := wire.Text(args.keywords["mods"])
	switch {
	case !slices.Contains(stateParameters[ret.Function], "mods"):
	case strings.ContainsAny(mods, "{=:"): // a misplaced pillar, whose secrets could not be masked once it is cut into names
		s.Subject = mods
		s.Arguments += mods
	default:
		for name := range strings.FieldsFuncSeq(mods, func(c rune) bool { return strings.ContainsRune("\n, []'\"", c) }) {
			s.SLS = append(s.SLS, SLSName(name))
		}
	}
	switch ret.Function {
	case "state.apply", "state.test", "state.highstate":
		s.Highstate = s.SLS == nil && s.Subject == ""
	case "state.single":
		s.Subject = wire.Text(args.keywords["fun"]) + " " + wire.Text(args.keywords["name"])
	case "state.top", "state.template":
		s.Subject = wire.Text(args.keywords[stateParameters[ret.Function][0]])
	}
	if !s.Highstate && s.SLS == nil {
		s.Arguments += ret.Function
	}
	s.Arguments += strings.Join(s.SLS, ",")
	return s
}

// asTyped reads the words for False and None as Salt does. salt-call passes its arguments on as they were typed.
func asTyped(v wire.Value) wire.Value {
	switch v.Str {
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return gjson.Parse("false")
	case "None", "null", "Null", "NULL", "~":
		return gjson.Parse("null")
	}
	return v
}

// isSet reports whether a value is true to Python.
func isSet(v wire.Value) bool {
	return v.Type == gjson.True || v.Num != 0 || v.Str != "" || v.Type == gjson.JSON && v.Raw != "[]"
}

// SLSName gives the one spelling of an SLS that app/db, app.db and app.db.init share. It is "" for no SLS.
func SLSName(name string) string {
	if name == "None" {
		return ""
	}
	return strings.Clone(strings.TrimSuffix(strings.ReplaceAll(name, "/", "."), ".init"))
}

// FailuresBySLS gives, by SLSName, why each SLS of a real state run did not pass.
func FailuresBySLS(ret wire.Return) map[string]*ci.Reason {
	var all, states []state
	if IsStates(ret.Value) {
		all = statesOf(ret.Value)
	}
	bySLS := map[string][]int{} // places in all: a state is large, and a whole fleet may fail at once
	for i := range all {
		name := SLSName(all[i].sls)
		bySLS[name] = append(bySLS[name], i)
	}
	reasons := map[string]*ci.Reason{}
	for name, places := range bySLS {
		states = states[:0]
		for _, i := range places {
			states = append(states, all[i])
		}
		var r ci.Result
		reason := judgeStates(ci.Request{}, states, &r)
		if r.Counts.Failed == 0 && reason != nil {
			reason = ci.CodeBlocked.Because("%s", reason.Message)
		}
		if reason = cmp.Or(reason, (call{}).mocked(states)); reason != nil {
			reasons[name] = reason
		}
	}
	return reasons
}
