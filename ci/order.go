package ci

import "github.com/fvbommel/sortorder"

// CompareIDs orders minion ids as people do: web2 before web10. It is a total order, in which only
// equal ids compare as 0. It is for lists that a person reads: Outcome.Minions and the other lists
// that code searches stay in the order of their bytes.
func CompareIDs(a, b string) int { return sortorder.NaturalCompare(a, b) }
