package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/saltproof/saltproof/ci"
)

// messages plays three days in which a function says which minions fail, and gives what is told.
func messages(failing func(at time.Duration) []ci.FleetMinion) (all []string) {
	t, known, start := newMessagePacer(), map[string]told{}, time.Now()
	for at := time.Duration(0); at < 72*time.Hour; at += reviewEvery {
		causes := ci.FleetCauses{}
		for _, m := range failing(at) {
			causes.Add(m)
		}
		if change, next := compare(known, causes, start.Add(at)); t.isDue(change, causes, start.Add(at)) {
			var words []string
			for _, c := range change.Failing {
				words = append(words, fmt.Sprintf("%s fails on %d", c.SLS, c.Count))
			}
			for _, c := range change.Recovered {
				words = append(words, c.SLS+" recovered")
			}
			all, known = append(all, strings.Join(words, ", ")), next
		}
	}
	return all
}

func failingMinions(n int, sls string, state func(id string) string) (all []ci.FleetMinion) {
	for i := range n {
		host := fmt.Sprintf("web%d", i)
		all = append(all, ci.FleetMinion{ID: host + ".example.com", Failures: []ci.Failure{
			{SLS: sls, State: state(host), Reason: *ci.CodeStateFailed.Because("It broke on %s.", host)},
			{SLS: "later", Reason: *ci.CodeBlocked.Because("It did not run.")},
		}})
	}
	return all
}

func TestMessagesAreForCausesAndNotForMinionsOrHours(t *testing.T) {
	web := failingMinions(20, "app", func(host string) string { return "certificate of " + host })
	both := append(failingMinions(2, "db", func(string) string { return "x" }), web...)
	during := func(from, to time.Duration, minions []ci.FleetMinion) func(time.Duration) []ci.FleetMinion {
		return func(at time.Duration) []ci.FleetMinion {
			return map[bool][]ci.FleetMinion{true: minions}[at >= from && at < to]
		}
	}
	for want, failing := range map[string]func(time.Duration) []ci.FleetMinion{
		"app fails on 20, db fails on 2; app recovered, db recovered": during(0, 50*time.Hour, both),
		"":                during(0, reviewEvery, web),
		"app fails on 20": func(at time.Duration) []ci.FleetMinion { return web[:min(20, 1+int(at/(2*time.Second)))] },
		"app fails on 1; app fails on 10; app fails on 20": func(at time.Duration) []ci.FleetMinion { // splayed over an hour
			return web[:min(20, 1+int(at/(3*time.Minute)))]
		},
	} {
		if got := strings.Join(messages(failing), "; "); got != want {
			t.Errorf("told %q, want %q", got, want)
		}
	}
}

func TestCausesOfTheirOwnDoNotGiveAMessageEach(t *testing.T) {
	own := failingMinions(60, "app", func(host string) string { return "state " + host[3:] })
	all := messages(func(at time.Duration) []ci.FleetMinion {
		if at > 2*time.Hour {
			return nil
		}
		return own[:min(60, 1+int(at/time.Minute))]
	})
	if told := strings.Count(strings.Join(all, ""), "fails"); len(all) > 16 || told != 60 {
		t.Errorf("%d messages told of %d causes", len(all), told)
	}
}

func TestWhatWasToldOutlivesTheProcess(t *testing.T) {
	r := newRig(t)
	review := func() (told *ci.FleetChange) {
		t.Helper()
		waited := &messagePacer{limit: rate.NewLimiter(rate.Inf, 1), counts: map[string]int{}}
		r.must(r.fleet.review(t.Context(), waited))
		m, found, err := r.store.TakeMessage(t.Context(), "ops", time.Minute)
		if r.must(err); !found {
			return nil
		}
		r.must(r.store.DeleteMessage(t.Context(), m))
		told, err = m.FleetChange()
		r.must(err)
		return told
	}
	r.see(r.result("app/a!", "state.highstate"))
	if told := review(); told == nil || len(told.Failing) != 1 || told.Failing[0].State != "a" || told.Failing[0].Minions[0] != "web1" {
		t.Fatalf("told %+v", told)
	}
	if r.see(r.result("app/a!", "state.highstate")); review() != nil {
		t.Error("the same failure was told again")
	}
	r.see(r.result("app/a", "state.highstate"))
	if told := review(); told == nil || len(told.Recovered) != 1 || review() != nil {
		t.Errorf("told %+v", told)
	}
}

func TestAMinionThatFailsTheSameSLSInAnotherWayHasNotRecovered(t *testing.T) {
	in := func(n int, sls, state string) []ci.FleetMinion {
		return failingMinions(n, sls, func(string) string { return state })
	}
	causesOf := func(minions []ci.FleetMinion) ci.FleetCauses {
		causes := ci.FleetCauses{}
		for _, m := range minions {
			causes.Add(m)
		}
		return causes
	}
	_, known := compare(nil, causesOf(in(3, "app", "install")), time.Now())
	for want, after := range map[string][]ci.FleetMinion{
		"":                     in(3, "app", "start"),
		"1 [web2.example.com]": in(2, "app", "start"),
		"3 [web0.example.com web1.example.com web2.example.com]": in(3, "db", "start"),
	} {
		change, _ := compare(known, causesOf(after), time.Now())
		var got string
		for _, c := range change.Recovered {
			got += fmt.Sprint(c.Count, " ", c.Minions)
		}
		if got != want {
			t.Errorf("recovered: %q, want %q", got, want)
		}
	}
}
