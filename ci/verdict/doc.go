// Package verdict turns Salt's returns into results and a verdict. Nothing passes unless it has
// one of the few shapes that prove success. The package is pure: no clock, network or database.
//
// Reasons quote Salt in full. Shortening is left to masking, since a secret cut in two would
// escape it.
//
// # One job
//
// [Minion] (minion.go) judges one minion's return. State results are read by states.go. Any other
// return is looked up in the table of functions that report a failure as data (table*.go), unless
// expect.returns says what it must be (expected.go). [Fleet] (fleet.go) adds a job's minions up to a
// verdict, and applies the request's allow and expect. [Runner] (runner.go) judges a runner.
//
// # An orchestration
//
// Salt passes some steps that failed on a minion, so each step is judged from the returns to its own
// jobs. Those jobs do not name their step, and most of this package is about finding them.
//
//  1. While it runs, a [Trace] (trace*.go) keeps each step's announcement, the event that says what
//     the step is about to publish, and each child, a job that looks like an announced one.
//  2. When it has returned, [Orchestration] walks through its steps in order (walk.go).
//  3. For a step on minions, the walk reads Salt's account, which is what the return says of that step
//     (step_account.go). It finds the step's announcement (step_pairing.go) and searches the trace for
//     its jobs (step_search.go, step_batch.go). Then step_minions.go gives the step's verdict.
//  4. A step whose jobs are not found is unverified. So the caller first asks what the trace lacks, with
//     [Trace.NeedsListing], [Trace.Wanted], [Trace.Unconfirmed] and [Trace.Passing], and gets that from Salt.
package verdict
