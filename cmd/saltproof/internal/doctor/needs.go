package doctor

import (
	"cmp"

	"github.com/saltproof/saltproof/ci/verdict"
)

// nothing is the name of no minion, SLS, job or repository.
const nothing = "saltproof-doctor-matches-nothing"

// need is one function that saltproof calls.
type need struct {
	function string
	grant    string // its entry in external_auth, if that is not its name
	runner   bool
	required bool
	purpose  string
	idle     map[string]any // keywords with which it does nothing; nil where a call without any does nothing
}

var clients = []string{"local_async", "runner", "runner_async"}

var needs = []need{
	{function: "state.apply", required: true, purpose: "states and highstates", idle: map[string]any{"mods": nothing, "test": true}},
	{function: "saltutil.find_job", required: true, purpose: "telling a slow minion from a dead one, and listing the keys for watch"},
	{function: "test.ping", purpose: "rollouts, limits on a caller's minions and /v1/minions"},
	{function: "match.compound", grant: "match.*", purpose: "grain, pillar, compound and nodegroup targets, and canceling with force"},
	{function: "state.soft_kill", purpose: "canceling a state run"},
	{function: "saltutil.term_job", purpose: "canceling with force"},
	{function: "saltutil.refresh_pillar", purpose: "refresh"},
	{function: "saltutil.is_running", purpose: "telling someone else's queued state run from a lost one"},
	{function: "grains.get", purpose: "await_restart"},
	{function: "status.uptime", purpose: "await_restart, where a reboot gives the salt-minion its old pid"},
	{function: "sys.argspec", purpose: "state progress, and function arguments that look like a=b"},
	{function: "state.orchestrate", runner: true, required: true, purpose: "orchestrations"},
	{function: "state.soft_kill", runner: true, purpose: "canceling an orchestration"},
	{function: "jobs.list_job", runner: true, required: true, purpose: "returns that the event stream lost"},
	{function: "jobs.list_jobs", runner: true, purpose: "finding an orchestration, its batches and other people's stops after a crash, and for watch after each restart or gap in the events", idle: map[string]any{"search_function": nothing}},
	{function: "jobs.lookup_jid", runner: true, purpose: "asking for a dead minion's return without reading all those of a large job"},
	{function: "jobs.master", runner: true, purpose: "noticing that an orchestration has died"},
	{function: "fileserver.update", runner: true, purpose: "refresh", idle: map[string]any{"backend": nothing}},
	{function: "fileserver.clear_file_list_cache", runner: true, purpose: "expect.files, and new files after a refresh", idle: map[string]any{"saltenv": nothing}},
	{function: "fileserver.file_list", runner: true, purpose: "waiting for a new saltenv in a refresh", idle: map[string]any{"saltenv": nothing, "backend": nothing}},
	{function: "salt.cmd", grant: hashGrant, runner: true, purpose: "expect.files", idle: verdict.HashCall("base", []string{nothing})},
	{function: "git_pillar.update", runner: true, purpose: "refresh", idle: map[string]any{"repo": nothing}},
}

// hashGrant allows just the call that verdict.HashCall makes.
const hashGrant = `salt.cmd:
              kwargs:
                fun: 'slsutil\.renderer$'
                default_renderer: 'jinja$'
                string: '{% for chain in paths %}{% for p in chain %}{% set h = salt\.cp\.hash_file\(p, saltenv\) %}{% if h and loop\.last %}{{ h }}{% elif h %}{% break %}{% endif %}{% endfor %};{% endfor %}$'`

func (n need) String() string {
	if n.runner {
		return "the runner " + n.function
	}
	return cmp.Or(n.grant, n.function)
}
