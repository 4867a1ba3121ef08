package api

import (
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// heldOf gives what the run's owner would be told.
func (r *rig) heldOf(id string) store.Held {
	r.t.Helper()
	held, err := r.store.Renew(r.t.Context(), []store.Lease{locked(r, func() store.Lease { return r.leases[id] })})
	r.must(err)
	return held[0]
}

func (r *rig) approvalOf(id string) *ci.Approval { return r.heldOf(id).Approval }

// takeUpApproval does as the run's owner would.
func (r *rig) takeUpApproval(id string) {
	r.t.Helper()
	r.eventually("the approval is stored", func() bool { return r.approvalOf(id) != nil })
	run, err := r.store.Store.Get(r.t.Context(), id)
	r.must(err)
	run.AwaitingApproval, run.Approvals[0].By = false, r.approvalOf(id).By
	r.save(id, store.Update{Run: &run})
}

// withOwner makes a request while the run's owner waits for an approval.
func (r *rig) withOwner(id string, request func() answer) answer {
	answered := make(chan answer)
	go func() { answered <- request() }()
	r.takeUpApproval(id)
	return <-answered
}

func (r *rig) awaiting(caller string) answer {
	return r.try(caller, "POST /v1/runs", "{target: web1, sls: app, approval: start}", "Prefer: respond-async").want(202, `"awaiting_approval":true`)
}

func TestOnlyAnotherCallerWithTheRuleApproves(t *testing.T) {
	r := newRig(t)
	for _, owner := range []string{"lead", "admin"} {
		started := r.awaiting(owner)
		id := started.run().ID
		line := "POST /v1/runs/" + id + "/approve"
		r.try(owner, line, "").want(403, "another caller")
		r.try(started.header.Get("Saltproof-Run-Token"), line, "").want(403, "another caller")
		r.try("auditor", line, "").want(403, `"rule":"allow.approve"`)
		r.try("web", line, "").want(404)
		r.try("", line, "", r.signIn("lead")).want(401)
		other := map[string]string{"lead": "admin", "admin": "lead"}[owner]
		r.try(other, line, `{"point": "canary"}`).want(400, "?point=")
		r.try(other, line+"?point=", "").want(400, `"field":"point"`)
		if got := r.approvalOf(id); got != nil {
			t.Fatalf("a refused request left %+v", got)
		}
		r.withOwner(id, func() answer { return r.try(other, line, "{ }") }).want(200, `"by":"`+other+`"`).without("awaiting_approval")
		r.try(other, line, "").want(409, "not_awaiting_approval")
		if !regexp.MustCompile(`"action":"approve","identity":\{"caller":"` + other + `".*"run":"` + id + `".*"point":"start","confirmed":true`).MatchString(r.logged()) {
			t.Errorf("the audit log lacks the approval:\n%s", r.logged())
		}
	}
	r.try("lead", "POST /v1/runs/"+r.start("web", "slow").ID+"/approve", "").want(409)
}

var formToken = regexp.MustCompile(`name="form_token" value="([^"]+)"`)

func TestThePageApprovesAndTurnsDownOnlyByItsOwnForm(t *testing.T) {
	r := newRig(t)
	run, lead := r.awaiting("web").run(), r.signIn("lead")
	formOf := func(id, session string) string {
		return "point=start&form_token=" + url.QueryEscape(formToken.FindStringSubmatch(r.try("", "GET /runs/"+id, "", session).want(200).body)[1])
	}
	r.try("", "GET "+run.Links["page"], "", lead).want(200, "A link cannot approve").without("form_token")
	for reader, why := range map[string]string{"web": "asked for this run", "auditor": "does not have <code>allow.approve"} {
		r.try("", "GET /runs/"+run.ID, "", r.signIn(reader)).want(200, run.ID+" --point start", "signed in as <b>"+reader+"</b>, who "+why).without("form_token")
	}

	approve, turnDown, form := "POST /runs/"+run.ID+"/approve", "POST /runs/"+run.ID+"/cancel", formOf(run.ID, lead)
	_, signature, _ := strings.Cut(run.Links["page"], "?")
	for _, line := range []string{approve, turnDown} {
		r.try("", line, "point=start", lead).want(403)
		r.try("", line, form).want(401)
		r.try("", line+"?"+signature, form).want(400)
		r.try("", line, form, lead, "Origin: https://elsewhere.example").want(403)
		r.try("", line, form, lead, "Sec-Fetch-Site: same-site").want(403)
		r.try("", line, form, r.signIn("web")).want(403)
		r.try("", line, formOf(run.ID, r.signIn("admin")), lead).want(403)
		r.try("", line, formOf(r.awaiting("web").run().ID, lead), lead).want(403)
		r.try("", line, strings.Replace(form, "start", "canary", 1), lead).want(403)
	}
	if got := r.heldOf(run.ID); got.Approval != nil || got.Cancel != nil {
		t.Fatalf("a refused form left %+v", got)
	}
	r.withOwner(run.ID, func() answer { return r.try("", approve, form, lead, "Sec-Fetch-Site: same-origin") }).want(303)
	r.try("", "GET /runs/"+run.ID, "", lead).want(200, "The start was approved by lead.").without("form_token")
	r.try("", turnDown, form, lead).want(409)

	unwanted := r.awaiting("web").run().ID
	r.try("", "POST /runs/"+unwanted+"/cancel", formOf(unwanted, lead), lead).want(303)
	if got := r.heldOf(unwanted).Cancel; got == nil || got.By != "lead" {
		t.Errorf("the cancel is %+v", got)
	}
}

// audited counts the audit lines of an action on a run.
func (r *rig) audited(action, id string) int {
	return len(regexp.MustCompile(`"action":"`+action+`".*"run":"`+id+`"`).FindAllString(r.logged(), -1))
}

func TestOnlyAnApprovalThatCountsIsAudited(t *testing.T) {
	r := newRig(t)
	id := r.awaiting("web").run().ID
	line := "POST /v1/runs/" + id + "/approve?point=start"
	first := r.background("lead", line, "")
	r.eventually("the approval is stored", func() bool { return r.approvalOf(id) != nil })
	gets := r.store.gets.Load()
	second := r.background("admin", line, "")
	r.eventually("the second has read the run", func() bool { return r.store.gets.Load() > gets })
	r.takeUpApproval(id)
	<-first
	<-second
	r.try("admin", line, "").want(200, `"by":"lead"`)
	if r.audited("approve", id) != 1 || strings.Contains(r.logged(), `"action":"approve","identity":{"caller":"admin"`) {
		t.Errorf("of three approvals, one counted:\n%s", r.logged())
	}

	id = r.awaiting("web").run().ID
	lost := r.background("lead", "POST /v1/runs/"+id+"/approve", "")
	r.eventually("the approval is stored", func() bool { return r.approvalOf(id) != nil })
	r.endWait(id)
	// On a slow machine the request may have stopped waiting first, with 202.
	if got := <-lost; got.status != 202 && (got.status != 409 || r.audited("approve", id) != 0) {
		t.Errorf("an approval that lost to a cancel got %d, and the log is:\n%s", got.status, r.logged())
	}

	id = r.awaiting("web").run().ID
	r.try("lead", "POST /v1/runs/"+id+"/approve", "").want(202)
	if !regexp.MustCompile(`"run":"` + id + `".*"confirmed":false`).MatchString(r.logged()) {
		t.Errorf("an approval that may yet count is not in the log as such:\n%s", r.logged())
	}
}

// endWait does as the owner of a waiting run does on a cancel.
func (r *rig) endWait(id string) {
	r.t.Helper()
	run, err := r.store.Store.Get(r.t.Context(), id)
	r.must(err)
	run.AwaitingApproval = false
	r.save(id, ending(run, ci.Canceled))
}

func TestAnApproverCancelsARunOnlyWhileItWaits(t *testing.T) {
	r := newRig(t)
	cancel := func(id string) string { return "POST /v1/runs/" + id + "/cancel" }
	id := r.awaiting("web").run().ID
	r.try("auditor", cancel(id), "").want(403)
	r.try("lead", cancel(id)+"?force=true", "").want(202)
	r.try("lead", cancel(id), "").want(202)
	if got := r.heldOf(id).Cancel; got == nil || *got != (ci.Cancel{By: "lead"}) || r.audited("cancel", id) != 1 {
		t.Errorf("the cancel is %+v, and the log:\n%s", got, r.logged())
	}
	r.try("admin", "POST /v1/runs/"+id+"/approve", "").want(409)
	r.endWait(id)
	r.try("lead", cancel(id), "").want(200)

	approved := r.awaiting("web").run().ID
	_, err := r.store.Approve(t.Context(), approved, ci.ApproveStart, "admin")
	r.must(err)
	for _, id := range []string{approved, r.start("web", "slow").ID} {
		r.try("lead", cancel(id), "").want(403, `"rule":"allow.cancel_all_runs"`, "only while it waits")
		if got := r.heldOf(id).Cancel; got != nil {
			t.Errorf("a refused cancel left %+v", got)
		}
	}
}
