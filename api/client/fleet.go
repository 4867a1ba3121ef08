package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/saltproof/saltproof/ci"
)

// Standings gives where each minion of a watched fleet stands. The target is globs on ids, separated
// by commas. It and staleAfter may be empty.
func (c *Client) Standings(ctx context.Context, target, staleAfter string) ([]ci.FleetMinion, error) {
	minions := []ci.FleetMinion{}
	for cursor := ""; ; {
		var page struct {
			Minions []ci.FleetMinion `json:"minions"`
			Next    string           `json:"next"`
		}
		if err := c.query(ctx, "/v1/fleet", &page, map[string]string{"target": target, "stale_after": staleAfter, "cursor": cursor}); err != nil {
			return nil, err
		}
		minions = append(minions, page.Minions...)
		if page.Next == "" {
			return minions, nil
		}
		cursor = page.Next
	}
}

// History gives a minion with up to limit entries of its history.
func (c *Client) History(ctx context.Context, minion, staleAfter string, limit int) (h ci.History, err error) {
	for first := true; first || h.Next != "" && len(h.Entries) < limit; first = false {
		var page ci.History
		if err := c.query(ctx, "/v1/fleet/"+url.PathEscape(minion), &page, map[string]string{
			"stale_after": staleAfter, "cursor": h.Next, "limit": strconv.Itoa(min(limit-len(h.Entries), maxPage)),
		}); err != nil {
			return ci.History{}, err
		}
		if first {
			h = page
		} else {
			h.Entries, h.Next = append(h.Entries, page.Entries...), page.Next
		}
	}
	return h, nil
}

// Dismiss ends a minion's failure in an SLS.
func (c *Client) Dismiss(ctx context.Context, minion, sls string) error {
	return c.do(ctx, &call{
		method: http.MethodPost, path: "/v1/fleet/" + url.PathEscape(minion) + "/dismiss?" + url.Values{"sls": {sls}}.Encode(), types: jsonType,
		read: func(http.Header, io.Reader) error { return nil },
	})
}
