package ci

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The checks of what is sent to Salt: the target, SLS names, a function and its arguments.

const maxTarget = 64 << 10 // bytes of a target that is not a list

// Salt splits names at commas, expands globs, reads a=b as a keyword and resolves paths. What these
// patterns let through means to Salt just what it means to a caller's allow rules.
var (
	slsPattern      = regexp.MustCompile(`^[\pL\pN_][\pL\pN_+@-]*(\.[\pL\pN_+@-]+)*$`)
	envPattern      = regexp.MustCompile(`^[\pL\pN_][\pL\pN_+@-]*([./][\pL\pN_+@-]+)*$`)
	functionPattern = regexp.MustCompile(`^\w[\w-]*\.\w+$`)
	jidPattern      = regexp.MustCompile(`^\d{20}(_\d{1,10})?$`)
	stateKeyword    = regexp.MustCompile(`(?i)^\s*(test|queue|pillar|saltenv|pillarenv)\s*=`)
	keyword         = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*=([^=\n].*)?\n?$`) // the same as wire.LooksLikeKeyword, which ci cannot import
)

// orchestrators are the runners that run orchestration steps. Their own verdict proves nothing.
var orchestrators = []string{"state.orchestrate", "state.orch", "state.sls", "state.orchestrate_single", "state.orchestrate_high"}

// checkTarget also takes needless spaces and repeated ids out of the target.
func (r *Request) checkTarget(takesMinions bool) *FieldError {
	if !r.Kind.Targeted() || takesMinions {
		return nil
	}
	if r.TargetType == "compound_pillar_exact" {
		return refuse("target_type", `minions have no matcher for compound_pillar_exact, so none would take the job; use "compound" or "pillar_exact"`)
	}
	if err := oneOf("target_type", r.TargetType, "glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre",
		"pillar_exact", "compound", "nodegroup", "ipcidr", "range"); err != nil {
		return err
	}
	r.Target = strings.TrimSpace(r.Target)
	switch {
	case r.Target == "":
		return refuse("target", "is missing or empty, and kind %s needs it; is a CI variable unset?", r.Kind)
	case r.TargetType == "list":
		return r.checkList()
	case r.TargetType == "compound":
		r.Target = strings.Join(strings.Fields(r.Target), " ")
	case r.TargetType == "glob" && strings.Contains(globClass.ReplaceAllString(r.Target, ""), ","):
		return refuse("target", `a glob with a comma matches nothing; for several ids set target_type to "list"`)
	}
	return checkText("target", r.Target, maxTarget, true)
}

func (r *Request) checkList() *FieldError {
	var ids []string
	seen := map[string]bool{}
	for i, id := range strings.Split(r.Target, ",") {
		id = strings.TrimSpace(id)
		if err := checkText(at("target", i), id, maxName, true); err != nil {
			return err
		}
		if !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	r.Target = strings.Join(ids, ",")
	return nil
}

func (r *Request) checkStates(given fieldSet) *FieldError {
	if slices.Contains(kindsOfField["sls"], r.Kind) && strings.Join(r.SLS, "") == "" {
		if r.Kind == KindState {
			return refuse("sls", `is missing or empty; is a CI variable unset? To apply the top file, set kind to "highstate"`)
		}
		return refuse("sls", "is missing or empty; is a CI variable unset?")
	}
	for i, name := range r.SLS {
		if err := checkName(at("sls", i), name, slsPattern,
			`one SLS name such as "app.config": no spaces, commas, "=", globs, slashes, ".." or leading dash`); err != nil {
			return err
		}
	}
	for i, e := range r.Exclude {
		if (e.SLS == "") == (e.ID == "") {
			return refuse(at("exclude", i), `must be an SLS name, {"sls": NAME} or {"id": ID}, and not empty`)
		}
	}
	env := func(field, name string) *FieldError {
		if !given[field] {
			return nil
		}
		return checkName(field, name, envPattern, `one environment such as "base": no spaces, commas, "=", globs or ".."`)
	}
	return cmp.Or(env("saltenv", r.Saltenv), env("pillarenv", r.Pillarenv))
}

func checkName(field, name string, pattern *regexp.Regexp, want string) *FieldError {
	if err := checkText(field, name, maxName, true); err != nil || pattern.MatchString(name) {
		return err
	}
	return refuse(field, "must be %s", want)
}

func (r *Request) checkJID() *FieldError {
	if r.Kind == KindJob && !jidPattern.MatchString(r.JID) {
		return refuse("jid", `kind job needs a Salt job id: 20 digits, such as "20260102150405123456"`)
	}
	return nil
}

func (r *Request) checkCall() *FieldError {
	switch {
	case !slices.Contains(callKinds, r.Kind):
		return nil
	case len(r.Function) > maxName || !functionPattern.MatchString(r.Function):
		return refuse("function", `kind %s needs one module.function, such as "test.ping"; its arguments go in args and kwargs`, r.Kind)
	case r.Kind == KindRunner && slices.Contains(orchestrators, r.Function):
		return refuse("function", `%s runs an orchestration, whose minions a runner's verdict cannot vouch for; use kind "orchestration" with sls`, r.Function)
	}
	for i, arg := range r.Args {
		if text, _ := arg.(string); r.Kind == KindRunner && keyword.MatchString(text) {
			return refuse(at("args", i), "Salt would take a runner's argument of the form a=b for a keyword; pass it by name in kwargs")
		}
		object, _ := arg.(map[string]any)
		if err := checkNoSaltKeys(at("args", i), object); err != nil {
			return err
		}
	}
	if err := checkNoSaltKeys("kwargs", r.Kwargs); err != nil || r.Kind != KindFunction || !strings.HasPrefix(r.Function, "state.") {
		return err
	}
	return r.checkStateCall()
}

// checkNoSaltKeys refuses Salt's own markers: __kwarg__ turns an argument into keywords, and __pub_*
// says who published a job and under which jid.
func checkNoSaltKeys(path string, object map[string]any) *FieldError {
	for _, key := range sortedKeys(object) {
		if strings.HasPrefix(key, "__") {
			return refuse(under(path, key), "keys that start with two underscores are Salt's own")
		}
	}
	return nil
}

// checkStateCall keeps a mistyped dry run from running for real: state.* ignores unknown keywords.
func (r *Request) checkStateCall() *FieldError {
	for i, arg := range r.Args {
		text, _ := arg.(string)
		if found := stateKeyword.FindStringSubmatch(text); found != nil {
			return refuse(at("args", i), "would reach Salt as plain text; put %s in kwargs", strings.ToLower(found[1]))
		}
	}
	for _, key := range sortedKeys(r.Kwargs) {
		_, isBool := r.Kwargs[key].(bool)
		// state.single passes its keywords to a state, where "text" and "dest" are no typing errors.
		nearTest := Nearest(key, []string{"test"}) != "" && r.Function != "state.single"
		switch {
		case key == "queue":
			return refuse("kwargs.queue", "a queued state run returns under another jid and cannot be followed; use busy_wait")
		case key == "test" && !isBool:
			return refuse("kwargs.test", "must be true or false, without quotes, not %s", typeOf(r.Kwargs[key]))
		case key != "test" && (nearTest || strings.EqualFold(key, "test") || strings.HasPrefix(strings.ToLower(key), "dry")):
			return refuse(under("kwargs", key), `Salt would ignore it and run for real; did you mean "test"?`)
		}
	}
	return nil
}
