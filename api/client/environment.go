package client

import (
	"context"
	"errors"
	"net/http"
)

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
