package saltclient

import (
	"context"
	"net/http"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// Job looks a job up in the master's job cache, which costs the master about half a second.
func (c *Client) Job(ctx context.Context, jid string) (wire.Job, bool, error) {
	return c.job(ctx, jid, wholeJSON, format{asYAML, readWhole(wire.FromYAML)})
}

// JobInPages is Job for a job of any size. The job that it gives has only the last of the returns,
// and take is given the earlier ones as they arrive, also where the call fails in the end.
func (c *Client) JobInPages(ctx context.Context, jid string, take func([]wire.Return) error) (wire.Job, bool, error) {
	pager := wire.Pager{JID: jid, Take: take}
	return c.job(ctx, jid, format{asJSON, pager.JSON}, format{asYAML, pager.YAML})
}

func (c *Client) job(ctx context.Context, jid string, json, yaml format) (wire.Job, bool, error) {
	kwargs := map[string]any{"jid": jid}
	ret, err := c.run(ctx, json, "jobs.list_job", kwargs)
	if statusOf(err) == http.StatusInternalServerError { // Salt cannot write a return that is not UTF-8 as JSON
		ret, err = c.run(ctx, yaml, "jobs.list_job", kwargs)
	}
	if err != nil {
		return wire.Job{}, false, err
	}
	if ret.Value.Get("jid").String() != jid {
		return wire.Job{}, false, fail(Unknown, "the master could not read job %s from its job cache: see its log", jid)
	}
	job, found := wire.JobOf(ret.Value)
	return job, found, nil
}
