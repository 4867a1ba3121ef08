package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

const (
	smallRequest = `{"kind": "state", "target": "web*", "sls": ["ok"]}`
	// rest lets the minions tidy up after a job, which would otherwise slow the next contender.
	rest = 500 * time.Millisecond
)

// contender is one way to apply a small state and learn the result.
type contender struct {
	name  string
	every int // it runs in one round of so many: the slow ones are far enough behind
	run   func()

	took, afterReturn []time.Duration
	cacheCalls        int
}

// speed times a small state on real Salt.
func speed(t harness.T) {
	l := startLab(t)
	service, client, w := serve(t, l.URL), connectBare(t, l.URL), workOf(t, []byte(smallRequest))
	bus := &bus{t: t, events: listen(client), minions: len(l.Minions)}
	floor := &contender{name: "Bare publish and listen", every: 1, run: func() { client.publish("ok", true); bus.awaitReturns() }}
	plain := &contender{name: "The same, without start events", every: 1, run: func() { client.publish("ok", false); bus.awaitReturns() }}
	ours := &contender{name: "saltproof", every: 1, run: func() { service.Submit(smallRequest).Want(http.StatusOK) }}
	salt := &contender{name: "`salt`", every: 3, run: mustPass(t, func() *exec.Cmd { return saltCommand(t, l, w) })}
	pepper := &contender{name: "pepper", every: 1, run: mustPass(t, func() *exec.Cmd { return pepperCommand(t, l, w) })}
	all := []*contender{floor, plain, ours, salt, pepper, {
		name: "pepper `--fail-if-incomplete`", every: 7,
		run: mustPass(t, func() *exec.Cmd { return pepperCommand(t, l, w, "--fail-if-incomplete") }),
	}}

	for _, c := range []contender{*floor, *ours, *pepper} { // copies, to warm up and log in
		c.measure(bus)
	}
	inRounds(all, func(c *contender) { c.measure(bus) })

	table("Client", "Runs", "Median", "Against bare", "After the last return, median", "Job-cache calls a run")
	for _, c := range all {
		row(c.name, len(c.took), millis(median(c.took)), times(c.against(floor)), millis(median(c.afterReturn)),
			fmt.Sprintf("%.1f", float64(c.cacheCalls)/float64(len(c.took))))
	}
	late := median(ours.afterReturn)
	targets()
	target("At most 1.04× a bare publish and listen", times(ours.against(floor)), ours.against(floor) <= 1.04)
	target("At most 1.04× one without start events", times(ours.against(plain)), ours.against(plain) <= 1.04)
	targetAhead("Ahead of `salt`", ours, salt)
	targetAhead("Ahead of pepper", ours, pepper)
	target("Verdict within 50 ms of the last return",
		fmt.Sprintf("median %s, slowest %s", millis(late), millis(slices.Max(ours.afterReturn))), late <= 50*time.Millisecond)
	target("No job-cache call", fmt.Sprintf("%d in %d runs", ours.cacheCalls, len(ours.took)), ours.cacheCalls == 0)
}

func (c *contender) measure(b *bus) {
	b.returns, b.cacheCalls = 0, 0
	began := time.Now()
	c.run()
	ended := time.Now()
	b.awaitReturns()
	for quiet := time.After(rest); b.hear(quiet); {
	}
	c.took, c.afterReturn = append(c.took, ended.Sub(began)), append(c.afterReturn, ended.Sub(b.lastReturn))
	c.cacheCalls += b.cacheCalls
}

// bus sees every contender the same way: by what passes on the master's event bus.
type bus struct {
	t       harness.T
	events  <-chan busEvent
	minions int

	returns, cacheCalls int
	lastReturn          time.Time
}

type busEvent struct {
	Tag  string
	Data struct {
		Fun     string
		Retcode int
		Stamp   time.Time `json:"_stamp"` // by the master's clock, which is this machine's
	}
}

func listen(client *bare) <-chan busEvent {
	events := make(chan busEvent, 1000) // it is read only between runs
	go func() {
		for data := client.next(); data != nil; data = client.next() {
			if event := (busEvent{}); json.Unmarshal(data, &event) == nil {
				events <- event
			}
		}
	}()
	return events
}

func (b *bus) awaitReturns() {
	for giveUp := time.After(time.Minute); b.returns < b.minions; {
		if !b.hear(giveUp) {
			b.t.Fatalf("only %d of %d returns came over the event stream", b.returns, b.minions)
		}
	}
}

// hear takes in one event. It is false if the time was up first.
func (b *bus) hear(until <-chan time.Time) bool {
	select {
	case <-until:
		return false
	case event := <-b.events:
		switch {
		case strings.HasPrefix(event.Data.Fun, "runner.jobs.") && strings.HasSuffix(event.Tag, "/new"):
			b.cacheCalls++
		case event.Data.Fun != "state.apply" || !strings.Contains(event.Tag, "/ret/"):
		case event.Data.Retcode != 0:
			b.t.Fatalf("a healthy state failed: %s", event.Tag)
		default:
			b.returns, b.lastReturn = b.returns+1, event.Data.Stamp
		}
		return true
	}
}

func startLab(t harness.T) *lab.Lab {
	// Salt's default. Without that cache, a minion that lists the files while another does can wait a whole second.
	l, err := lab.Up(lab.Options{Master: map[string]any{"fileserver_list_cache_time": 20}})
	harness.Must(t, err)
	t.Cleanup(l.Down)
	return l
}
