package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/saltproof/saltproof/ci"
)

// maxPage is the most runs that List asks for at once.
const maxPage = 100

// Filter narrows a list of runs. Empty fields match everything.
type Filter struct{ Status, Name, Minion string }

// List gives up to limit runs, newest first.
func (c *Client) List(ctx context.Context, filter Filter, limit int) ([]ci.Run, error) {
	runs, cursor := []ci.Run{}, ""
	for len(runs) < limit {
		var page struct {
			Runs []ci.Run `json:"runs"`
			Next string   `json:"next"`
		}
		err := c.query(ctx, "/v1/runs", &page, map[string]string{
			"status": filter.Status, "name": filter.Name, "minion": filter.Minion,
			"cursor": cursor, "limit": strconv.Itoa(min(limit-len(runs), maxPage)),
		})
		if err != nil {
			return nil, err
		}
		runs, cursor = append(runs, page.Runs...), page.Next
		if cursor == "" || len(page.Runs) == 0 {
			break
		}
	}
	return runs, nil
}

// Fleet says which minions of a target answered a ping.
type Fleet struct {
	Up   []string `json:"up"`
	Down []string `json:"down"`
}

// Minions pings a target.
func (c *Client) Minions(ctx context.Context, target, targetType string) (fleet Fleet, err error) {
	err = c.query(ctx, "/v1/minions", &fleet, map[string]string{"target": target, "target_type": targetType})
	return fleet, err
}

func (c *Client) query(ctx context.Context, path string, into any, parameters map[string]string) error {
	query := url.Values{}
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	return c.do(ctx, &call{
		method: http.MethodGet, path: path + "?" + query.Encode(), types: jsonType,
		read: func(_ http.Header, body io.Reader) error { return json.NewDecoder(body).Decode(into) },
	})
}
