package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/saltproof/saltproof/ci"
)

// maxPage is the most runs, or entries of a history, that are asked for at once.
const maxPage = 100

// Filter narrows a list of runs, as the parameters of GET /v1/runs do. Empty fields match everything.
type Filter struct {
	Status, Name, Minion      string
	MinionStatus, SLS, Search string
	Since, Until              string // such as 24h, 7d, 2026-03-04 or an RFC 3339 time
}

// List gives up to limit runs, newest first.
func (c *Client) List(ctx context.Context, filter Filter, limit int) ([]ci.Run, error) {
	runs, cursor := []ci.Run{}, ""
	for len(runs) < limit {
		var page struct {
			Runs []ci.Run `json:"runs"`
			Next string   `json:"next"`
		}
		err := c.query(ctx, "/v1/runs", &page, map[string]string{
			"status": filter.Status, "name": filter.Name, "minion": filter.Minion, "minion_status": filter.MinionStatus,
			"sls": filter.SLS, "search": filter.Search, "since": filter.Since, "until": filter.Until,
			"cursor": cursor, "limit": strconv.Itoa(min(limit-len(runs), maxPage)),
		})
		if err != nil {
			return nil, err
		}
		runs = append(runs, page.Runs...)
		if page.Next == "" {
			break
		}
		// An empty page is not the end: a long search gives one, and goes on from its cursor.
		if page.Next == cursor {
			return nil, errors.New("the list of runs does not advance: the same page came twice")
		}
		cursor = page.Next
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

// Environment gives the service's label, such as "production", or "" if it has none.
func (c *Client) Environment(ctx context.Context) (string, error) {
	var answer struct {
		Environment string `json:"environment"`
	}
	err := c.query(ctx, "/v1/environment", &answer, nil)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Status == http.StatusNotFound {
		return "", nil // an earlier release has neither the route nor the setting
	}
	return answer.Environment, err
}

// query makes a GET, without the parameters that are empty, and decodes its JSON.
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
