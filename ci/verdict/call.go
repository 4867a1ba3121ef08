package verdict

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// call is what is known of the call that gave a return.
type call struct {
	function string // empty where the return does not say
	runner   bool
	args     arguments
	expected json.RawMessage // expect.returns, if it is about this call
	codeLost bool            // it ran inside another call, which dropped its retcode
	inState  bool            // a state made the call, and Salt judged that state
	tookMS   float64         // the longest that it can have taken; zero if unknown
	dryRun   bool
	allow    ci.Allow
	warnings *[]string
}

// arguments are a call's own. Saved output, a runner step and module.run may not show them.
type arguments struct {
	known      bool
	positional []wire.Value
	keywords   map[string]wire.Value
}

// newCall takes the function and its arguments from the return, or else from the request.
func newCall(req ci.Request, ret wire.Return, warnings *[]string) call {
	c := call{
		function: strings.TrimPrefix(ret.Function, "runner."), args: argumentsOf(ret.Args),
		dryRun: req.DryRun(), allow: req.Allow, warnings: warnings,
	}
	if c.function == "" {
		c.function = req.Function
	}
	if !c.args.known && c.function == req.Function && len(req.Args)+len(req.Kwargs) > 0 {
		text, _ := json.Marshal(append(slices.Clone(req.Args), req.Kwargs)) // they were read from JSON
		c.args = argumentsOf(gjson.ParseBytes(text))
	}
	return c
}

// argumentsOf reads lists as Salt does: a map holds keywords, and so does text of the form a=b.
func argumentsOf(list wire.Value, more ...wire.Value) arguments {
	a := arguments{known: list.IsArray(), keywords: map[string]wire.Value{}}
	for _, arg := range slices.Concat(list.Array(), more) {
		switch {
		case arg.IsObject():
			for name, value := range arg.ForEach {
				a.keywords[name.Str] = value
			}
		case wire.LooksLikeKeyword(arg.Str):
			name, text, _ := strings.Cut(arg.Str, "=")
			a.keywords[name] = wire.Value{Type: gjson.String, Str: text}
			if lower := strings.ToLower(text); gjson.Valid(lower) && !strings.Contains(lower, `"`) {
				a.keywords[name] = gjson.Parse(lower)
			}
		case arg.Exists():
			a.positional = append(a.positional, arg)
		}
	}
	return a
}

// get finds an argument that may be given by name or by position.
func (a arguments) get(position int, name string) wire.Value {
	if value, named := a.keywords[name]; named || position >= len(a.positional) {
		return value
	}
	return a.positional[position]
}

// on reports whether a keyword is true to Python, for which the text "false" is true too.
func (a arguments) on(name string) bool {
	value := a.keywords[name]
	return value.Type == gjson.True || value.Num != 0 || value.Str != ""
}

// inner gives a call that this one made, and whose return it passes on without the retcode.
func (c call) inner(function string, args arguments) call {
	c.function, c.args, c.runner, c.expected, c.codeLost = function, args, false, nil, true
	return c
}

func (c call) name() string {
	switch {
	case c.function != "":
		return c.function
	case c.runner:
		return "The runner"
	}
	return "The function"
}

func (c call) failed(format string, args ...any) *ci.Reason {
	return ci.CodeReturnFailed.Because("%s "+format, append([]any{c.name()}, args...)...)
}

func (c call) warn(text string) {
	if len(*c.warnings) < maxWarnings && !slices.Contains(*c.warnings, text) {
		*c.warnings = append(*c.warnings, text)
	}
}
