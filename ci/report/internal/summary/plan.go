package summary

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/internal/statetext"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/fit"
	"github.com/saltproof/saltproof/ci/report/internal/words"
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
	fit.Item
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
	raw := maphash.Comparable(hashSeed, [...]any{r.Step, s.SLS, s.ID, s.Function, s.Name, s.Comment, maphash.Bytes(hashSeed, s.Changes)})
	if c := p.byRawText[raw]; c != nil {
		return c
	}
	hash := func(minion string) uint64 {
		return maphash.Comparable(hashSeed, [...]any{r.Step, statetext.Comparable(s, minion)})
	}
	exact, general := hash(""), hash(r.ID)
	switch n := p.numbers.of(exact, general, maxChanges); {
	case n == maxChanges:
		return nil
	case n < len(p.changes):
		return p.changes[n]
	}
	c := &change{Item: describe.Change(s)}
	if p.detailBytes+len(c.Detail) > maxDetailBytes {
		c.Detail = words.LinesLeftOut(strings.Count(c.Detail, "\n") + 1)
	}
	p.changes, p.detailBytes = append(p.changes, c), p.detailBytes+len(c.Detail)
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
	return int32(c.variants.of(maphash.String(hashSeed, exact), maphash.String(hashSeed, general), maxVariants))
}

// splitByVariant gives the change once for each set of results in which the same is hidden.
func (c *change) splitByVariant(yield func(fit.Item, []int32)) {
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
			yield(c.Item, results)
		case c.rekeyed:
			yield(c.WithNote("hidden content not compared with all others, as the run was taken over"), results)
		default:
			yield(c.WithNote("HIDDEN CONTENT DIFFERS from other minions"), results)
		}
	}
	if slices.Sort(own); len(own) > 0 {
		yield(c.WithNote("HIDDEN CONTENT DIFFERS among these minions"), own)
	}
}

// listings gathers the changes by the minions that have them: by step, and then the widest first.
func (p *plan) listings() (all []*fit.Listing) {
	byResults := map[string]*fit.Listing{}
	for _, c := range p.changes {
		c.splitByVariant(func(it fit.Item, results []int32) {
			results = slices.Compact(results) // masking can make two states of one result the same
			key := fmt.Sprint(results)
			if byResults[key] == nil {
				l := &fit.Listing{Step: p.results[results[0]].step}
				for _, result := range results {
					l.Minions = append(l.Minions, p.results[result].minion)
				}
				l.Minions = words.NonEmpty(l.Minions)
				slices.SortFunc(l.Minions, ci.CompareIDs)
				all, byResults[key] = append(all, l), l
			}
			byResults[key].Items = append(byResults[key].Items, it)
		})
	}
	slices.SortStableFunc(all, func(a, b *fit.Listing) int {
		return cmp.Or(a.Step-b.Step, len(b.Minions)-len(a.Minions), compareLists(a.Minions, b.Minions))
	})
	listed := map[plannedResult]bool{}
	for _, l := range all {
		again := len(l.Minions) > 0
		for _, id := range l.Minions {
			again = again && listed[plannedResult{id, l.Step}]
			listed[plannedResult{id, l.Step}] = true
		}
		if l.Heading = GroupHeading("Would change", &Group{Step: l.Step, Minions: l.Minions}); again {
			l.Lead = "Besides the above:"
		}
	}
	return all
}

// DiffsNote says once for the whole plan why it has no diffs.
func (p *Part) DiffsNote() string {
	if !slices.ContainsFunc(p.plan.changes, func(c *change) bool { return c.HidesDiff }) {
		return ""
	}
	return "Diffs are hidden, as they can hold secrets. `show_diffs` shows them."
}
