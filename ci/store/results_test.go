package store

import (
	"encoding/json"
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
)

func testResultOrder(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	lease := create(t, s, newRun(ci.Request{}))
	check(t, s.Save(ctx, create(t, s, newRun(ci.Request{})), Update{Results: []ci.Result{result("of another run")}}))
	var want, web1 []ci.Result
	for _, place := range []ci.Result{{}, {Step: 2}, {Step: 10}, {Stage: ci.StageRefresh}, {Finally: true}} {
		for _, r := range slices.Concat([]ci.Result{result(""), result("Web")}, fleetResults(resultsPage/2), []ci.Result{result("web1"), result("é")}) {
			r.Finally, r.Stage, r.Step = place.Finally, place.Stage, place.Step
			if want = append(want, r); r.ID == "web1" {
				web1 = append(web1, r)
			}
		}
	}
	outdated := result("web1")
	outdated.Status, outdated.States = ci.NoReturn, nil
	backwards := slices.Clone(want)
	slices.Reverse(backwards)
	check(t, s.Save(ctx, lease, Update{Results: []ci.Result{outdated}}))
	check(t, s.Save(ctx, lease, Update{Results: append([]ci.Result{outdated}, backwards...)}))

	results := s.Results(ctx, lease.RunID, "")
	for range results(nil) {
		break
	}
	equal(t, readResults(t, results, nil), want)
	equal(t, readResults(t, s.Results(ctx, lease.RunID, "web1"), nil), web1)
	equal(t, readResults(t, s.Results(ctx, lease.RunID, "web9"), nil), nil)
}

func testDetailOnDemand(t *testing.T, d *site) {
	s, want := d.open(t), fleetResults(3)
	lease := create(t, s, newRun(ci.Request{}))
	check(t, s.Save(t.Context(), lease, Update{Results: want}))
	execute(t, s, `UPDATE results SET detail = $1 WHERE minion <> $2`, []byte("rubbish"), []byte(want[1].ID))
	want[0].Detail, want[2].Detail = ci.Detail{}, ci.Detail{}
	results := s.Results(t.Context(), lease.RunID, "")
	equal(t, readResults(t, results, func(r ci.Result) bool { return r.ID == want[1].ID }), want)
	refused(t, lastError(results), ErrUnreadable)
}

func testDiscard(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	lease, other := create(t, s, newRun(ci.Request{})), create(t, s, newRun(ci.Request{}))
	all := []ci.Result{result("web1"), result("web2"), result("web3"), result("web1"), result("web1"), result("web1")}
	all[3].Step, all[4].Stage, all[5].Finally = 1, ci.StageRefresh, true
	check(t, s.Save(ctx, lease, Update{Results: all}))
	check(t, s.Save(ctx, other, Update{Results: all}))
	for range 2 {
		check(t, s.Save(ctx, lease, Update{Discard: []ci.Result{all[0], all[1], result("never stored")}, Results: all[1:2]}))
		equal(t, readResults(t, s.Results(ctx, lease.RunID, ""), nil), all[1:])
	}
	equal(t, readResults(t, s.Results(ctx, other.RunID, ""), nil), all)
}

func lastError(results ci.Results) (err error) {
	for _, err = range results(nil) {
	}
	return err
}

func testOddReturns(t *testing.T, d *site) {
	s := d.open(t)
	lease := create(t, s, newRun(ci.Request{}))
	zero := 0
	for _, value := range []string{`null`, `false`, `""`, `{}`, `[]`, `0`, `1.10`, `1e999`, `{"a":1,"a":2}`, `"\u0000<b>"`, `{"z":1,"a":2}`, "\"\xff\"", `{"cut`} {
		r := result("web1")
		r.Retcode, r.Return, r.States[0].Changes = &zero, json.RawMessage(value), json.RawMessage(value)
		check(t, s.Save(t.Context(), lease, Update{Results: []ci.Result{r}}))
		equal(t, readResults(t, s.Results(t.Context(), lease.RunID, ""), nil), []ci.Result{r})
	}
	run := get(t, s, lease.RunID)
	run.Steps = []ci.Step{{DurationMS: math.Inf(1)}}
	check(t, s.Save(t.Context(), lease, Update{Run: &run, Results: []ci.Result{{DurationMS: math.NaN()}}}))
	equal(t, get(t, s, run.ID).Steps, []ci.Step{{}})
}

// A field that ci.Detail gains is covered too: the stored form must gain it as well.
func TestAnyDetailSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Make[ci.Detail]().Draw(t, "detail")
		var got ci.Detail
		_, detail, err := encodeResult(ci.Result{Detail: want})
		if err == nil {
			got, err = decodeDetail(protobufDetail, detail)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatalf("error %v, difference %s", err, diff)
		}
	})
}

func testSlowReaders(t *testing.T, d *site) {
	s := d.open(t)
	lease := create(t, s, newRun(ci.Request{}))
	check(t, s.Save(t.Context(), lease, Update{Results: fleetResults(3)}))
	for range 2 * poolSize {
		next, stop := iter.Pull2(s.Results(t.Context(), lease.RunID, "")(nil))
		defer stop()
		_, err, _ := next()
		check(t, err)
		equal(t, s.reader.Stats().InUse, 0)
	}
}

func testResultsOfVanishedRun(t *testing.T, d *site) {
	s, ctx, run := d.open(t), t.Context(), newRun(ci.Request{})
	check(t, s.Save(ctx, create(t, s, run), Update{Run: ended(run, ci.Failed), Results: fleetResults(resultsPage + 1)}))
	var last error
	for _, last = range s.Results(ctx, run.ID, "")(func(ci.Result) bool { return false }) {
		_, err := s.Prune(ctx, 0)
		check(t, err)
	}
	refused(t, last, ErrNotFound)
	refused(t, lastError(s.Results(ctx, run.ID, "")), ErrNotFound)
}
