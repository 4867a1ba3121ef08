package auth

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// How the rules of Allow apply to a request. Those for its target are in minions.go.

// These run states, templates or other functions, or reach other people's jobs. Each is a way
// around the other rules, so no glob grants it.
var (
	openEndedFunctions = ci.CompileGlobs([]string{
		"state.*", "saltutil.*", "publish.*", "schedule.*", "mine.*", "event.*", "beacons.*", "module.*", "ret.*",
		"slsutil.*", "jinja.*", "saltcheck.*", "chroot.*", "highstate_doc.*", "ansible.*", "idem.*", "napalm.*",
		"transactional_update.*", "test.cross_test", "test.try*", "snapper.run", "cp.get_template",
		"file.apply_template_on_contents", "*.apply", "*.call", "*.highstate", "*.sls", "*.sls_build",
	})
	openEndedRunners = ci.CompileGlobs([]string{
		"state.*", "salt.*", "saltutil.*", "ssh.*", "survey.*", "queue.*", "reactor.*", "event.*", "jobs.*", "batch.*",
		"manage.bootstrap*",
	})
)

// plainName is a name that means only itself. Salt expands globs and commas, and follows slashes.
var plainName = regexp.MustCompile(`^[\pL\pN_+@-]+(\.[\pL\pN_+@-]+)*$`)

func grants(globs []string, name string) bool {
	return plainName.MatchString(name) && ci.Matches(globs, name)
}

// MaySubmit checks all of a request but where its target leads: see Limited.
func (id Identity) MaySubmit(req ci.Request) error {
	if err := id.checkNotOneRun(); err != nil {
		return err
	}
	if err := id.checkMayWrite(); err != nil || id.admin {
		return err
	}
	if refusal := id.checkRequest(req); refusal != nil {
		return refusal
	}
	return nil
}

func (id Identity) checkRequest(req ci.Request) *Refusal {
	if refusal := cmp.Or(id.checkWork(req), id.checkDryRun(req), id.checkInputs(req), id.checkOptions(req), id.checkTarget(req)); refusal != nil {
		return refusal
	}
	for field, inner := range req.Around() {
		if refusal := id.checkRequest(inner); refusal != nil {
			refusal.Field = field + "." + refusal.Field
			return refusal
		}
	}
	return nil
}

// NeedsApproval reports whether the caller's rules make a request wait for an approval to start. Only
// a dry run of states is sure to change nothing: a step of an orchestration can override one, and a
// function can take test=True for something else. A refresh is real even in a dry run. Kind job only
// watches: neither a cancel nor on_timeout stops a job that something else started.
func (id Identity) NeedsApproval(req ci.Request) bool {
	dry := func(r ci.Request) bool {
		return r.Test && !r.Refresh && (r.Kind == ci.KindState || r.Kind == ci.KindHighstate)
	}
	changes := req.Kind != ci.KindJob && !dry(req)
	for _, inner := range req.Around() {
		changes = changes || inner.DryRun() && !dry(inner) // a dry run leaves out any other
	}
	return id.allow.NeedsApproval && changes
}

// HasNeedsApproval reports whether the caller has the rule needs_approval, whatever it asks for.
func (id Identity) HasNeedsApproval() bool { return id.allow.NeedsApproval }

func (id Identity) checkWork(req ci.Request) *Refusal {
	if !slices.Contains(id.allow.Kinds, req.Kind) {
		return id.refuse("kinds", "kind", "ask for kind %q", req.Kind)
	}
	rule, globs := "sls", id.allow.SLS
	switch req.Kind {
	case ci.KindFunction:
		return id.checkFunction("functions", id.allow.Functions, openEndedFunctions, req.Function)
	case ci.KindRunner:
		return id.checkFunction("runners", id.allow.Runners, openEndedRunners, req.Function)
	case ci.KindJob:
		if !id.allow.AnyJob {
			return id.refuse("any_job", "kind", "ask for kind job, which reaches anyone's job on the master")
		}
	case ci.KindOrchestration:
		rule, globs = "orchestrations", id.allow.Orchestrations
	}
	for _, name := range req.SLS {
		if !grants(globs, name) {
			return id.refuse(rule, "sls", "run the %s %q", req.Kind, name)
		}
	}
	return nil
}

func (id Identity) checkFunction(rule string, globs []string, openEnded ci.Globs, name string) *Refusal {
	if !grants(globs, name) {
		return id.refuse(rule, "function", "run %q", name)
	}
	if openEnded.Match(strings.ToLower(name)) && !slices.Contains(globs, name) {
		return id.refuse(rule, "function", "run %q: it leads around the other rules, so only its exact name grants it", name)
	}
	return nil
}

func (id Identity) checkDryRun(req ci.Request) *Refusal {
	switch {
	case !id.allow.DryRunOnly || req.Kind == ci.KindJob:
		return nil
	case req.Kind == ci.KindFunction || req.Kind == ci.KindRunner:
		return id.refuse("dry_run_only", "kind", "run a %s, which has no dry run", req.Kind)
	case !req.Test:
		return id.refuse("dry_run_only", "test", "change anything: set test to true")
	}
	for _, name := range req.SLS {
		if req.Kind == ci.KindOrchestration && !slices.Contains(id.allow.Orchestrations, name) {
			return id.refuse("dry_run_only", "sls", "run %q unless allow.orchestrations has that exact name, since a step can override a dry run", name)
		}
	}
	return nil
}

// checkInputs also looks in kwargs, since many functions take an environment or a pillar.
func (id Identity) checkInputs(req ci.Request) *Refusal {
	type input struct {
		field string
		value any
	}
	for _, env := range []input{
		{"saltenv", req.Saltenv}, {"pillarenv", req.Pillarenv},
		{"kwargs.saltenv", req.Kwargs["saltenv"]}, {"kwargs.pillarenv", req.Kwargs["pillarenv"]}, {"kwargs.__env__", req.Kwargs["__env__"]},
	} {
		name, _ := env.value.(string)
		if env.value != nil && env.value != "" && (name == "" || strings.Contains(name, ",") || !ci.Matches(id.allow.Saltenvs, name)) {
			return id.refuse("saltenvs", env.field, "use the environment %q", name)
		}
	}
	for _, pillar := range []input{
		{"pillar", req.Pillar}, {"kwargs.pillar", req.Kwargs["pillar"]}, {"kwargs.pillar_override", req.Kwargs["pillar_override"]},
	} {
		keys, isMap := pillar.value.(map[string]any)
		if pillar.value != nil && !isMap {
			return id.refuse("pillar_keys", pillar.field, "send a pillar that is not a map")
		}
		if key, found := id.forbiddenKey(ci.CompileGlobs(id.allow.PillarKeys), "", keys); found {
			return id.refuse("pillar_keys", pillar.field, "set the pillar key %q", key)
		}
	}
	return nil
}

func (id Identity) forbiddenKey(granted ci.Globs, parent string, pillar map[string]any) (string, bool) {
	for _, key := range slices.Sorted(maps.Keys(pillar)) {
		full := parent + key
		if granted.Match(full) {
			continue
		}
		inner, _ := pillar[key].(map[string]any)
		leadsIn := slices.ContainsFunc(id.allow.PillarKeys, func(glob string) bool { return strings.HasPrefix(glob, full+":") })
		if len(inner) == 0 || !leadsIn {
			return full, true
		}
		if key, found := id.forbiddenKey(granted, full+":", inner); found {
			return key, true
		}
	}
	return "", false
}

func (id Identity) checkOptions(req ci.Request) *Refusal {
	switch {
	case req.Lock != "" && !ci.Matches(id.allow.Locks, req.Lock):
		return id.refuse("locks", "lock", "take the lock %q", req.Lock)
	case req.Refresh && !id.allow.Refresh:
		return id.refuse("refresh", "refresh", "update the master's file server and pillar")
	case req.ShowDiffs && !id.allow.ShowDiffs:
		return id.refuse("show_diffs", "show_diffs", "see file diffs")
	}
	return nil
}
