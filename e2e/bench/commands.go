package main

import (
	"os/exec"
	"slices"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
)

const (
	manyStatesRequest = `{"kind": "state", "target": "web*", "sls": ["many"]}`
	// oneMinionRequest leaves a core to salt-api, as where the minions are other machines.
	oneMinionRequest = `{"kind": "state", "target": "web1*", "sls": ["ok"]}`
)

// commands times whole commands on real Salt, as a team without the service runs them. So no other
// event stream is open: salt-api asks the master about the token for each event on each stream.
func commands(t harness.T) {
	l, w, one := startLab(t), workOf(t, []byte(smallRequest)), workOf(t, []byte(oneMinionRequest))
	command := func(name string, every int, cmd func() *exec.Cmd) *contender {
		return &contender{name: name, every: every, run: mustPass(t, cmd)}
	}
	withProgress := func(request string) *exec.Cmd {
		cmd := directCommand(t, l.URL, request)
		cmd.Env = append(cmd.Env, "SALTPROOF_STATE_PROGRESS=true")
		return cmd
	}
	direct := command("`saltproof run --direct`", 1, func() *exec.Cmd { return directCommand(t, l.URL, smallRequest) })
	pepper := command("pepper", 1, func() *exec.Cmd { return pepperLoggingIn(t, l, w) })
	saved := command("pepper, with a saved token", 1, func() *exec.Cmd { return pepperCommand(t, l, w) })
	directOnOne := command("`--direct`, one minion", 1, func() *exec.Cmd { return directCommand(t, l.URL, oneMinionRequest) })
	savedOnOne := command("pepper, with a saved token, one minion", 1, func() *exec.Cmd { return pepperCommand(t, l, one) })
	salt := command("`salt`", 3, func() *exec.Cmd { return saltCommand(t, l, w) })
	all := []*contender{
		direct, pepper, saved, salt, directOnOne, savedOnOne,
		command("`--direct`, with state progress", 3, func() *exec.Cmd { return withProgress(smallRequest) }),
		command("`--direct`, 200 states", 15, func() *exec.Cmd { return directCommand(t, l.URL, manyStatesRequest) }),
		command("`--direct`, 200 states, with state progress", 15, func() *exec.Cmd { return withProgress(manyStatesRequest) }),
	}

	direct.run() // to warm up
	saved.run()  // and to save its token
	inRounds(all, func(c *contender) {
		time.Sleep(rest)
		began := time.Now()
		c.run()
		c.took = append(c.took, time.Since(began))
	})

	table("Command", "Runs", "Median")
	for _, c := range all {
		row(c.name, len(c.took), millis(median(c.took)))
	}
	targets()
	targetAhead("`--direct` ahead of `salt`", direct, salt)
	targetAhead("Ahead of pepper", direct, pepper)
	targetAhead("Ahead of pepper with a saved token", direct, saved)
	targetAhead("The same, on one minion", directOnOne, savedOnOne)
}

func targetAhead(what string, ours, peer *contender) {
	target(what, times(ours.against(peer))+" its time", ours.against(peer) < 1)
}

// inRounds measures the contenders in rounds that reverse their order.
func inRounds(all []*contender, measure func(*contender)) {
	order := slices.Clone(all)
	for round := range *rounds {
		for _, c := range order {
			if round%c.every == 0 {
				measure(c)
			}
		}
		slices.Reverse(order)
	}
}

func (c *contender) against(other *contender) float64 {
	return ratio(median(c.took), median(other.took))
}

// mustPass gives a function that runs a command on a healthy state.
func mustPass(t harness.T, command func() *exec.Cmd) func() {
	return func() {
		if o := runPeer(t, command()); !o.passed {
			t.Fatalf("%s failed a healthy state: %s", command(), o.said)
		}
	}
}
