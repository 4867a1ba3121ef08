package auth

import (
	"fmt"
	"log/slog"

	"github.com/saltproof/saltproof/ci"
)

// How an identity was proved.
const (
	ViaToken    = "token"
	ViaOIDC     = "oidc"
	ViaRunToken = "run_token"
	ViaSession  = "session"
	ViaLink     = "link"
	ViaHook     = "hook"
)

// Identity is a verified caller. The zero value may do nothing.
type Identity struct {
	Caller  string // empty for a link, which anyone may hold
	Via     string
	Subject string            // an id token's sub, also on a run token issued for it
	Claims  map[string]string // those of an id token that say which job it was

	run     string // if set, the only run that it reaches
	admin   bool
	allow   Allow
	minions ci.Globs // allow.Minions, compiled: a whole fleet is checked against them
}

func (k *compiledCaller) identity(via string) Identity {
	return Identity{Caller: k.Name, Via: via, admin: k.Name == Admin, allow: k.Allow, minions: k.minions}
}

// LogValue holds nothing that could be replayed.
func (id Identity) LogValue() slog.Value {
	attrs := []slog.Attr{slog.String("caller", id.Caller), slog.String("via", id.Via)}
	if id.Subject != "" {
		attrs = append(attrs, slog.String("subject", id.Subject))
	}
	if len(id.Claims) > 0 {
		attrs = append(attrs, slog.Any("claims", id.Claims))
	}
	return slog.GroupValue(attrs...)
}

// Refusal is a rule that denies a caller's request.
type Refusal struct {
	Rule    string // such as allow.sls
	Field   string // of the request, if one caused the refusal
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func (id Identity) refuse(rule, field, format string, args ...any) *Refusal {
	rule = "allow." + rule
	return &Refusal{rule, field, fmt.Sprintf("caller %q may not %s (%s)", id.Caller, fmt.Sprintf(format, args...), rule)}
}

// checkNotOneRun refuses the bearer of a credential for one run.
func (id Identity) checkNotOneRun() error {
	if id.run != "" || id.Caller == "" {
		return &Refusal{Rule: ViaRunToken, Message: "a run token only follows and cancels its own run; use the caller's token"}
	}
	return nil
}

// checkMayWrite refuses sessions, which a browser sends by itself, and links, which people share.
func (id Identity) checkMayWrite() error {
	if id.Via == ViaSession || id.Via == ViaLink {
		return &Refusal{Rule: "read_only", Message: "a session or a link changes nothing; send a token"}
	}
	return nil
}

func (id Identity) seesAll() bool {
	return id.run == "" && (id.admin || id.allow.SeeAllRuns || id.allow.CancelAllRuns || id.allow.Approve)
}

// Sees reports whether it may read the run that owner started.
func (id Identity) Sees(runID, owner string) bool {
	if id.run != "" {
		return id.run == runID
	}
	return id.Caller != "" && (id.Caller == owner || id.seesAll())
}

// MayCancel checks the cancelling of a run that it Sees.
func (id Identity) MayCancel(owner string) error {
	if err := id.checkMayWrite(); err != nil {
		return err
	}
	if id.Caller != owner && !id.admin && !id.allow.CancelAllRuns {
		return id.refuse("cancel_all_runs", "", "cancel another caller's run")
	}
	return nil
}

// MayApprove checks the approving, or turning down, of a run that it Sees. A session may, since the
// form that it sends is signed: see FormToken.
func (id Identity) MayApprove(owner string) error {
	switch {
	case id.Via == ViaLink:
		return &Refusal{Rule: "read_only", Message: "a link approves nothing; sign in, or send a token"}
	case id.Caller == owner || id.run != "":
		return &Refusal{Rule: "own_run", Message: fmt.Sprintf("caller %q asked for this run, so another caller must approve it", owner)}
	case !id.admin && !id.allow.Approve:
		return id.refuse("approve", "", "approve runs")
	}
	return nil
}

// Lists gives the caller whose runs a list is to hold, given the one asked for. Empty is everyone.
func (id Identity) Lists(asked string) (string, error) {
	if err := id.checkNotOneRun(); err != nil {
		return "", err
	}
	if id.seesAll() {
		return asked, nil
	}
	if asked != "" && asked != id.Caller {
		return "", id.refuse("see_all_runs", "caller", "see another caller's runs")
	}
	return id.Caller, nil
}
