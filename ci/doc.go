// Package ci is the vocabulary of saltproof: what a pipeline asks for, and what became of it.
//
// A [Request] (request.go) becomes a [Run] (run.go). Each minion's answer to each of its jobs is a
// [Result] (result.go), and whatever did not pass has a [Reason] (reason.go). fleet.go has the words
// for where a minion stands after all its state runs.
//
// [ParseRequest] is the one way to make a Request of a caller's text. Behind it, parse*.go decode the
// text and check*.go refuse what is wrong.
package ci
