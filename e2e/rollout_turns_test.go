//go:build salt

package e2e

import (
	"regexp"
	"slices"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
)

func (r rollouts) lockOnSQLite() { r.lock(r, "lock") }

// Each run has a minion of its own, so nothing but the lock keeps them apart.
func (r rollouts) lock(other rollouts, tag string) {
	waitsFor := func(id, holder string) {
		r.Helper()
		r.until(id, "it waits for "+holder, func(run ci.Run) bool { return run.Status == ci.Queued && run.WaitingFor == holder })
	}
	releaseFirst, releaseSecond := r.place("web1", tag+".hold"), r.place("web2", tag+".hold")
	work := gated(tag) + ", lock: shop, target: "
	first := r.start(`kind: function, function: test.true, target: web1, lock: shop, finally: {target: web1, ` + gated(tag) + `}`)
	second := other.start(work + "web2")
	canceled := r.start(work + "web3, finally: {target: web3, " + gated(tag) + "}")
	last := r.start(work + "web4")

	r.awaitExecution("web1", tag) // the lock covers finally too
	for _, id := range []string{second, canceled, last} {
		waitsFor(id, first)
	}
	other.ends(other.start(`kind: function, function: test.true, target: web4, lock: another`), "passed: web4 passed")
	other.cancel(canceled)
	r.wantFinally(r.ends(canceled, "canceled canceled", "Nothing was sent to Salt."), "")
	r.wantRan(tag, "1000")

	releaseFirst()
	r.awaitExecution("web2", tag)
	waitsFor(last, second)
	r.wantRan(tag, "1100")

	releaseSecond()
	runs := []ci.Run{r.ends(first, "passed: web1 passed"), r.ends(second, "passed: web2 passed"), r.ends(last, "passed: web4 passed")}
	r.wantRan(tag, "1101")
	for i, run := range runs[1:] {
		if run.StartedAt.Before(runs[i].FinishedAt) || run.WaitingFor != "" {
			r.Errorf("a run began at %s, the one ahead ended at %s, and it waits for %q", run.StartedAt, runs[i].FinishedAt, run.WaitingFor)
		}
	}
}

func (r rollouts) busyMinions() {
	service := harness.Serve(r, harness.Options{Lab: r.lab})
	r = r.on(service)
	refused := func(run ci.Run) bool {
		m, _ := run.Minion("web1")
		return m.Status == ci.Pending && m.Reason != nil && m.Reason.Code == ci.CodeBusy
	}
	release := r.place("web1", "busy-holder.hold")
	holder := r.start("target: web1, " + gated("busy-holder"))
	r.awaitExecution("web1", "busy-holder")
	older := r.start(`target: "web[12]", ` + gated("busy-older"))
	r.until(older, "web1 refuses the older run", refused)
	younger := r.start("target: web1, " + gated("busy-younger"))
	r.until(younger, "web1 refuses the younger run", refused)
	service.Term() // the next owner goes on waiting, in the same order
	service.Start()

	impatient := r.start("target: web1, busy_wait: 0, " + gated("busy-impatient"))
	r.ends(r.start("target: web1, busy_wait: 3s, "+gated("busy-impatient")), "failed minions_failed: web1 busy", r.now(holder).JIDs[0])
	if run := r.ends(impatient, "failed minions_failed: web1 busy"); len(run.JIDs) != 1 {
		r.Errorf("busy_wait 0 made the jobs %v", run.JIDs)
	}
	if tries := r.now(younger).JIDs; len(tries) != 1 {
		r.Errorf("the younger run tried out of turn: %v", tries)
	}

	release()
	r.ends(older, "passed: web1 passed, web2 passed")
	r.ends(younger, "passed: web1 passed")
	r.wantRan("busy-older", "1100")
	r.wantRan("busy-impatient", "0000")
	order := regexp.MustCompile(`busy-\w+`).FindAllString(r.read("web1", "executions"), -1)
	if !slices.Equal(order, []string{"busy-holder", "busy-older", "busy-younger"}) {
		r.Errorf("web1 ran %v", order)
	}
}
