package report_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saltproof/saltproof/ci"
)

func fqdn(number int) string {
	return fmt.Sprintf("web%d.frontend.eu-central-1.prod.example.com", number)
}

// inStoredOrder puts a single job's results as the store gives them: web10 before web2.
func inStoredOrder(results []ci.Result) []ci.Result {
	return slices.SortedFunc(slices.Values(results), func(a, b ci.Result) int { return strings.Compare(a.ID, b.ID) })
}

// withLongIDs renames web007 to its FQDN, with no zeros.
func withLongIDs(f fixture) fixture {
	rename := func(id string) string {
		var number int
		if _, err := fmt.Sscanf(id, "web%d", &number); err != nil {
			return id
		}
		return fqdn(number)
	}
	for i := range f.results {
		r := &f.results[i]
		for s := range r.States {
			r.States[s].Changes = bytes.ReplaceAll(r.States[s].Changes, []byte(r.ID), []byte(rename(r.ID)))
		}
		r.ID = rename(r.ID)
	}
	for _, o := range []*ci.Outcome{&f.run.Outcome, f.run.Rollback, f.run.Finally} {
		if o != nil {
			for i := range o.Minions {
				o.Minions[i].ID = rename(o.Minions[i].ID)
			}
			slices.SortFunc(o.Minions, func(a, b ci.Minion) int { return strings.Compare(a.ID, b.ID) })
		}
	}
	return f
}

// running is the same run when only its first results are in.
func running(f fixture, results int) fixture {
	f.run.Minions = slices.Clone(f.run.Minions)
	for i, m := range f.run.Minions {
		f.run.Minions[i] = ci.Minion{ID: m.ID, Status: ci.Pending}
	}
	f.run.End(ci.Running, nil)
	f.run.Summary, f.run.FinishedAt, f.results = ci.Summarize(f.run.Minions), time.Time{}, f.results[:results]
	return f
}

// longOutput fails in its last state but one, whose output is longer than a page shows.
func longOutput() fixture {
	var output strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&output, "applying <b>migration</b> %d of 1000\n", i+1)
	}
	return runOf(stateRequest(), applied(fqdn(1), unchanged("nginx"), changed("config"), command("migrate", 3, output.String()), blocked("restart", "migrate")))
}
