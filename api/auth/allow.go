package auth

import (
	"fmt"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// Allow is what a caller may do. Whatever it leaves out is denied. The lists of strings hold globs.
type Allow struct {
	Kinds []ci.Kind `json:"kinds,omitempty"`
	SLS   []string  `json:"sls,omitempty"`
	// Orchestrations is apart from SLS because any state, run as an orchestration, runs on the master.
	Orchestrations []string `json:"orchestrations,omitempty"`
	Functions      []string `json:"functions,omitempty"`
	Runners        []string `json:"runners,omitempty"`
	Saltenvs       []string `json:"saltenvs,omitempty"`    // for pillarenv too
	PillarKeys     []string `json:"pillar_keys,omitempty"` // app:version is a key inside app
	Minions        []string `json:"minions,omitempty"`
	Locks          []string `json:"locks,omitempty"`

	DryRunOnly    bool `json:"dry_run_only,omitempty"`
	Refresh       bool `json:"refresh,omitempty"`
	ShowDiffs     bool `json:"show_diffs,omitempty"`
	PillarTargets bool `json:"pillar_targets,omitempty"` // who matches gives a pillar value away, letter by letter
	AnyJob        bool `json:"any_job,omitempty"`        // kind job reaches every job on the master
	SeeAllRuns    bool `json:"see_all_runs,omitempty"`
	SeeFleet      bool `json:"see_fleet,omitempty"` // the results that anyone got on its minions, or without a list on all
	Dismiss       bool `json:"dismiss,omitempty"`   // the same, and ending their failures
	CancelAllRuns bool `json:"cancel_all_runs,omitempty"`
	Approve       bool `json:"approve,omitempty"`        // reading other callers' runs, and approving or turning down those that wait
	NeedsApproval bool `json:"needs_approval,omitempty"` // each real run waits for an approval to start
}

var kinds = []ci.Kind{ci.KindState, ci.KindHighstate, ci.KindOrchestration, ci.KindFunction, ci.KindRunner, ci.KindJob}

func (a Allow) validate() error {
	for _, kind := range a.Kinds {
		if !slices.Contains(kinds, kind) {
			return fmt.Errorf("allow.kinds: %q is not one of %v", kind, kinds)
		}
	}
	for _, glob := range slices.Concat(a.SLS, a.Orchestrations, a.Functions, a.Runners, a.Saltenvs, a.PillarKeys, a.Minions, a.Locks) {
		if err := ci.CheckGlob(glob); err != nil {
			return fmt.Errorf("allow: %q is not a name or a glob: %w", glob, err)
		}
	}
	return nil
}
