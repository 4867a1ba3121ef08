package summary

import (
	"fmt"
	"iter"

	"github.com/saltproof/saltproof/ci"
)

// EachResult reads results, with the Detail of those for which detailed holds. They are nil for a run that never started.
func EachResult(results ci.Results, detailed func(ci.Result) bool) iter.Seq2[ci.Result, error] {
	if results == nil {
		results = ci.ResultsOf(nil)
	}
	return func(yield func(ci.Result, error) bool) {
		for r, err := range results(detailed) {
			if err != nil {
				err = fmt.Errorf("reading the run's results: %w", err)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// ResultKey tells the results of one run apart.
type ResultKey struct {
	Part, Stage, Wave, ID string
	Step                  int
}

// KeyOf gives a result's key.
func KeyOf(r ci.Result) ResultKey {
	return ResultKey{fieldOf(r.Rollback, r.Finally), r.Stage, r.Wave, r.ID, r.Step}
}
