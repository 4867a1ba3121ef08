package pages

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

func (p *runPage) link(path, query string) string {
	return words.Join("?", "./"+url.PathEscape(p.Run.ID)+path, words.Join("&", query, p.options.Query))
}

// Link gives the address of one of the run's routes.
func (p *runPage) Link(route string) string { return p.link("/"+route, "") }

// EventsLink gives the address of the run's events, with those of its minions' progress.
func (p *runPage) EventsLink() string { return p.link("/events", "states=true") }

// pageLink leaves out the path, which is this page's own, as a large fleet has thousands of such links.
func (p *runPage) pageLink(query url.Values) string {
	return "?" + words.Join("&", query.Encode(), p.options.Query)
}

// MinionLink gives the address of a minion's own page.
func (p *runPage) MinionLink(id string) string { return p.pageLink(url.Values{"minion": {id}}) }

// href leads to a minion's states. In a file it is empty for a minion that took no part in this run.
func (p *runPage) href(id string) string {
	if view := p.byID[id]; view != nil {
		return "#" + view.Anchor
	}
	if p.Standalone {
		return ""
	}
	return p.MinionLink(id)
}

// causeAnchors gives the address of each minion's first cause.
func (p *runPage) causeAnchors() map[string]string {
	anchors := map[string]string{}
	for _, part := range p.Parts() {
		for _, c := range slices.Concat(part.Causes.List, part.Tolerated.List) {
			anchor := "#" + causeAnchor(part, c)
			for _, id := range c.Minions {
				if anchors[id] == "" {
					anchors[id] = anchor
				}
			}
		}
	}
	return anchors
}

// causeAnchor numbers the part's causes from 1. Its own has 0.
func causeAnchor(p *summary.Part, c *summary.Cause) string {
	return words.Join("-", p.Field, fmt.Sprint("cause-", 1+slices.Index(slices.Concat(p.Causes.List, p.Tolerated.List), c)))
}
