package report

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
)

const (
	maxChanges     = 10_000  // distinct changes kept, so that a fleet of different plans stays in bounds
	maxDetailBytes = 4 << 20 // of all their details
	maxVariants    = 50      // of what is hidden in one change
	fewVariants    = 5       // beyond these, the minions with a variant of their own share one line
)

// plan gathers what a dry run would change. It holds each change once, with the results that have it.
type plan struct {
	changes []*change
	omitted int // changes that there was no room for

	results     []plannedResult
	numbers     numbering
	byRawText   map[uint64]*change // spares most states the work of making them comparable
	detailBytes int
}

type plannedResult struct {
	minion string
	step   int
}

// change is one state's change, as far as it can be seen after masking.
type change struct {
	item
	on       []planned
	variants numbering // of its fingerprints
	key      string    // that made the first fingerprint
	rekeyed  bool      // another made a later one
}

// planned is one result's part in a change. Both are indexes, as a large fleet has millions.
type planned struct{ result, variant int32 }

func (p *plan) add(r ci.Result) {
	result := int32(len(p.results))
	p.results = append(p.results, plannedResult{r.ID, r.Step})
	for _, s := range r.States {
		if !s.Changed || s.Status != ci.Passed {
			continue
		}
		c := p.changeOf(r, s)
		if c == nil {
			p.omitted++
			continue
		}
		c.on = append(c.on, planned{result, c.variantOf(s.Fingerprint)})
	}
}

// changeOf gives nil for a new change for which there is no room.
func (p *plan) changeOf(r ci.Result, s ci.State) *change {
	raw := maphash.Comparable(likenessSeed, [...]any{r.Step, s.SLS, s.ID, s.Function, s.Name, s.Comment, maphash.Bytes(likenessSeed, s.Changes)})
	if c := p.byRawText[raw]; c != nil {
		return c
	}
	hash := func(minion string) uint64 {
		return maphash.Comparable(likenessSeed, [...]any{r.Step, statetext.Comparable(s, minion)})
	}
	exact, general := hash(""), hash(r.ID)
	switch n := p.numbers.of(exact, general, maxChanges); {
	case n == maxChanges:
		return nil
	case n < len(p.changes):
		return p.changes[n]
	}
	c := &change{item: describeChange(s)}
	if p.detailBytes+len(c.detail) > maxDetailBytes {
		c.detail = linesLeftOut(strings.Count(c.detail, "\n") + 1)
	}
	p.changes, p.detailBytes = append(p.changes, c), p.detailBytes+len(c.detail)
	if p.byRawText == nil {
		p.byRawText = map[uint64]*change{}
	}
	if exact == general {
		p.byRawText[raw] = c
	}
	return c
}

func (c *change) variantOf(fingerprint string) int32 {
	key, hashes, _ := strings.Cut(fingerprint, " ")
	if c.key == "" {
		c.key = strings.Clone(key)
	}
	c.rekeyed = c.rekeyed || key != "" && key != c.key
	exact, general, _ := strings.Cut(hashes, " ")
	return int32(c.variants.of(maphash.String(likenessSeed, exact), maphash.String(likenessSeed, general), maxVariants))
}

// numbering gives texts that are alike the same number. They are alike if they are exactly equal, as
// a list of all the cluster's members is, or equal in general, with each minion's own id taken out.
type numbering struct {
	hashes             [][2]uint64 // of the first text with each number
	byExact, byGeneral map[uint64]int
}

// of gives limit for a new text once that many numbers are in use.
func (n *numbering) of(exact, general uint64, limit int) int {
	// Once texts are alike in only one of the two ways, the other is closed: where every
	// minion's file names that minion, a copy of web1's file on web3 is different.
	if number, found := n.byExact[exact]; found {
		if first := n.hashes[number][1]; first != general {
			delete(n.byGeneral, first)
		}
		return number
	}
	if number, found := n.byGeneral[general]; found {
		delete(n.byExact, n.hashes[number][0])
		return number
	}
	number := len(n.hashes)
	if number == 0 {
		n.byExact, n.byGeneral = map[uint64]int{}, map[uint64]int{}
	}
	if number < limit {
		n.hashes, n.byExact[exact], n.byGeneral[general] = append(n.hashes, [2]uint64{exact, general}), number, number
	}
	return number
}

// splitByVariant gives the change once for each set of results in which the same is hidden.
func (c *change) splitByVariant(yield func(item, []int32)) {
	variants := make([][]int32, len(c.variants.hashes)+1) // the last is for those beyond maxVariants
	for _, on := range c.on {
		variants[on.variant] = append(variants[on.variant], on.result)
	}
	variants, own := variants[:len(variants)-1], variants[len(variants)-1]
	slices.SortStableFunc(variants, func(a, b []int32) int { return len(b) - len(a) })
	for i, results := range variants {
		switch {
		case len(variants) > fewVariants && len(results) == 1:
			own = append(own, results...)
		case i == 0 && (len(variants) == 1 || len(results) > len(variants[1])):
			yield(c.item, results)
		case c.rekeyed:
			yield(c.noting("hidden content not compared with all others, as the run was taken over"), results)
		default:
			yield(c.noting("HIDDEN CONTENT DIFFERS from other minions"), results)
		}
	}
	if slices.Sort(own); len(own) > 0 {
		yield(c.noting("HIDDEN CONTENT DIFFERS among these minions"), own)
	}
}

// listings gathers the changes by the minions that have them: by step, and then the widest first.
func (p *plan) listings() (all []*listing) {
	byResults := map[string]*listing{}
	for _, c := range p.changes {
		c.splitByVariant(func(it item, results []int32) {
			results = slices.Compact(results) // masking can make two states of one result the same
			key := fmt.Sprint(results)
			if byResults[key] == nil {
				l := &listing{Step: p.results[results[0]].step}
				for _, result := range results {
					l.Minions = append(l.Minions, p.results[result].minion)
				}
				l.Minions = filled(l.Minions)
				slices.SortFunc(l.Minions, ci.CompareIDs)
				all, byResults[key] = append(all, l), l
			}
			byResults[key].items = append(byResults[key].items, it)
		})
	}
	slices.SortStableFunc(all, func(a, b *listing) int {
		return cmp.Or(a.Step-b.Step, len(b.Minions)-len(a.Minions), compareLists(a.Minions, b.Minions))
	})
	listed := map[plannedResult]bool{}
	for _, l := range all {
		again := len(l.Minions) > 0
		for _, id := range l.Minions {
			again = again && listed[plannedResult{id, l.Step}]
			listed[plannedResult{id, l.Step}] = true
		}
		if l.heading = groupHeading("Would change", &group{Step: l.Step, Minions: l.Minions}); again {
			l.lead = "Besides the above:"
		}
	}
	return all
}
